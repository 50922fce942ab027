"""Fetches the pages of all pods one after another, gzipped, and drops them."""

import json
import re
import sys
from pathlib import Path

import urllib3

config = json.loads(Path(sys.argv[1]).read_text())
server, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip", "User-Agent": "download"}
pool = urllib3.PoolManager(ca_certs=server["certificate-authority"], headers=headers)
query = {"limit": "2000"}
while more := re.search(
    rb'"continue":"([^"]+)"', pool.request("GET", f"{server['server']}/api/v1/pods", fields=query).data[:1000]
):
    query["continue"] = more[1].decode()
