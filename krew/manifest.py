"""Writes pool.yaml, the krew manifest, for the archives that are in a folder."""

import argparse
import hashlib
import sys
from pathlib import Path

import yaml

from kubectl_pool import __version__

ROOT = Path(__file__).parent.parent


def archive_name(os: str, arch: str) -> str:
    return f"pool-v{__version__}-{os}-{arch}.tar.gz"


def write_manifest(dist: Path, release_url: str, homepage: str) -> Path:
    manifest = yaml.safe_load((ROOT / "plugin.yaml").read_text(encoding="utf-8"))
    spec, platforms = manifest["spec"], []
    for each in spec["platforms"]:
        if (archive := dist / archive_name(**each["selector"]["matchLabels"])).exists():
            uri = f"{(release_url or dist.resolve().as_uri()).rstrip('/')}/{archive.name}"
            platforms.append(each | {"uri": uri, "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()})
    if not platforms:
        sys.exit(f"{dist} holds no archive of version {__version__}")
    manifest["spec"] = {"version": f"v{__version__}", **({"homepage": homepage} if homepage else {}), **spec}
    manifest["spec"]["platforms"] = platforms
    path = dist / f"{manifest['metadata']['name']}.yaml"
    path.write_text(yaml.safe_dump(manifest, sort_keys=False), encoding="utf-8")
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dist", type=Path, default=ROOT / "dist")
    parser.add_argument("--release-url", default="", help="where the archives will be served from; default: the folder")
    parser.add_argument("--homepage", default="")
    args = parser.parse_args()
    print(write_manifest(args.dist, args.release_url, args.homepage))
