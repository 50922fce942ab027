import subprocess

import pytest

from tests.builders import workload


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["s"], "schema snapshot sort status :4"),
        (["-n", "list", "un"], "unpin :4"),
        (["pin", "--to-"], "--to-node --to-pool :4"),
        (["pin", "--to-pool", ""], "a b :4"),
        (["list", "--standing=B"], "Borrowing :4"),
        (["reclaim", ""], "a b :4"),
        (["admit", ""], "a b :4"),
        (["list", "--node", "b"], "b1 b2 :4"),
        (["list", "-n", "kube-s"], "kube-system :4"),
        (["--context", ""], "test :4"),
        (["pin", "dep"], "deployment/ :6"),
        (["pin", "deploy/"], "deploy/web :4"),
        (["pin", "-n", "default", "deploy/"], ":4"),
        (["list", "--context", "gone", "deploy/"], ":4"),
        (["list", "--rules", ""], ":0"),
    ],
)
def test_completion_through_kubectl(pools, cluster, plugin, words, expected):
    cluster.create(workload("Deployment", "web", 0))
    command = [plugin.command[0], "__complete", "pool", *words]
    done = subprocess.run(command, env=plugin.env, cwd=plugin.folder, capture_output=True, text=True)
    assert done.stdout.split() == expected.split()
