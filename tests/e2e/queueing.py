"""What the tests of `admit` share."""

from tests.builders import rule, template
from tests.e2e.admin import eventually
from tests.queues import gpu_nodes, job, queued_pool
from tests.teams import GPU

ADMIT = ("admit", "--yes")
CONDITION = "kubectl-pool/Queued"


def is_gated(pod):
    return "schedulingGates" in pod["spec"]


def is_running(pod):
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]


def told(pod):
    """The pod's condition from the queue, or an empty one."""
    return next((each for each in pod["status"].get("conditions", ()) if each["type"] == CONDITION), {})


class Teams:
    """Teams red and blue share pool a, which has a queue. A job is the team's with whose name its own begins."""

    def __init__(self, cluster, plugin):
        self._cluster, self._plugin = cluster, plugin

    def set_up(self, nodes, red=(8, None), blue=(8, None), **queue):
        """Each team has a guarantee and a limit."""
        self._cluster.create(*gpu_nodes(nodes))
        self.rules(queued_pool(**queue), red=red, blue=blue)

    def rules(self, pool, **amounts):
        def team(name, guaranteed, limit):
            share = {"pool": "a", "guaranteed": {GPU: guaranteed}, **({"limit": {GPU: limit}} if limit else {})}
            return rule("Team", name, pods=[{"labelSelector": {"matchLabels": {"team": name}}}], shares=[share])

        self._plugin.rules(pool, *(team(name, *each) for name, each in amounts.items()))

    def submit(self, name, pods, gpus, *, annotations=None, **fields):
        """Returns the Job once its pods exist."""
        made = job(name, pods, gpus, **fields)
        template(made)["metadata"]["labels"]["team"] = name.partition("-")[0]
        template(made)["metadata"]["annotations"] = annotations or {}
        created = self._cluster.create(made)
        self._cluster.await_pods(name, pods, lambda _: True)
        return created

    def await_gated(self, name, count):
        return self._cluster.await_pods(name, count, is_gated)

    def await_told(self, name, cause):
        """Returns the message, once the job's pods all have that cause."""
        return eventually(
            lambda: (
                (pods := self._cluster.pods(name))
                and all(told(pod).get("reason") == cause for pod in pods)
                and told(pods[0])["message"]
            )
        )

    def finish(self, name):
        for pod in self._cluster.pods(name):
            self._cluster.admin.patch(pod, "status", status={"phase": "Succeeded"})

    def gpus_of(self, team):
        """Returns what the team's pods hold that are past the gate and have not ended."""
        pods = (pod for pod in self._cluster.pods() if pod["metadata"]["labels"].get("team") == team)
        holding = (pod for pod in pods if not is_gated(pod) and pod["status"]["phase"] in ("Pending", "Running"))
        return sum(int(pod["spec"]["containers"][0]["resources"]["requests"][GPU]) for pod in holding)
