"""The command `init`."""

from pathlib import Path

from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.core.metadata import labels_of
from kubectl_pool.engine.pools.guessing import guess_policy
from kubectl_pool.files.errors import FileWriteError
from kubectl_pool.model.policy import Policy
from kubectl_pool.text.wording import did_you_mean


def starter_policy(cluster: Cluster, label: str | None) -> Policy:
    """Returns the pools that the nodes' labels suggest. Raises NotFoundError if they suggest none."""
    nodes = cluster.list(kinds.NODE, None)
    if (policy := guess_policy(nodes, label)).pools:
        return policy
    keys = sorted({key for node in nodes for key in labels_of(node)} - {"kubernetes.io/hostname"})
    if label:
        raise NotFoundError(f'no node has a value for the label "{label}"{did_you_mean(label, keys)}')
    raise NotFoundError(
        f"no node has a label that we know to name its pool; choose one with --label: {', '.join(keys[:10])}"
    )


def write_new(folder: str, text: str) -> Path:
    """Writes pools.yaml in the folder, unless that file exists, and returns its path."""
    path = Path(folder, "pools.yaml")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise FileWriteError(f"can't write {path}: {error.strerror}; nothing was overwritten") from None
    return path
