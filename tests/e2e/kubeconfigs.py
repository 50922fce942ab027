"""Users for test kubeconfigs."""

import sys

EXEC_VERSION = "client.authentication.k8s.io/v1"


def nobody(plane, **context):
    return plane.config({"token": plane.token, "as": "nobody"}, **context)


def credential_plugin(folder, body):
    """`body` sets `status`."""
    script = folder / "kube" / "plugin"
    script.parent.mkdir(exist_ok=True)
    reply = f"print(json.dumps({{'apiVersion': '{EXEC_VERSION}', 'kind': 'ExecCredential', 'status': status}}))"
    script.write_text(f"#!{sys.executable}\nimport json, os, sys\n{body}\n{reply}\n")
    script.chmod(0o755)
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "IfAvailable"}}
