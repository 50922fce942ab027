import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.consent import Consent
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.signals import INTERRUPTED, stopping_gracefully
from kubectl_pool.cli.terminal import say
from kubectl_pool.engine.reclaim.planner import Limits
from kubectl_pool.model.policy import Reclaim
from kubectl_pool.model.reclaim_plan import Allowance, ReclaimPlan
from kubectl_pool.operations.reclaim.apply import Reclaimer, rehearse
from kubectl_pool.operations.reclaim.plan import ReclaimRequest, plan_reclaim
from kubectl_pool.output.reclaim import RECLAIM
from kubectl_pool.rulefile.names import parse_object_name
from kubectl_pool.text.wording import counted


@pool_command(
    click.argument("pool"),
    click.option("--for", "only", type=Parsed("pod/name", parse_object_name), help="Serve only this pod; see -n"),
    click.option(
        "--max-evictions",
        type=click.IntRange(0),
        default=5,
        metavar="N",
        help="Evict at most so many pods (default: 5)",
    ),
    click.option(
        "--allow",
        multiple=True,
        type=one_of(tuple(Allowance)),
        metavar="WHAT",
        help=f"Let these pods be victims too: {', '.join(Allowance)}; repeatable",
    ),
    options.timeout("5m", "a pod's victims to go"),
    *options.WRITING,
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
    options.WHOLE_CLUSTER,
)
def command(run: Invocation) -> int:
    """Take lent capacity back for a pool's waiting pods.

    For each in the pool's order, it holds a node, evicts the least important guests that are in the way, and binds the
    pod. It shows the plan and asks first.

    \b
    Examples:
      kubectl pool reclaim gpu --dry-run
      kubectl pool reclaim gpu --for pod/finetune-w8r4t -n ml-speech
      kubectl pool reclaim gpu --yes --max-evictions 20 --allow local-storage
    """
    given, policy = run.options, run.written_policy("reclaim")
    request = ReclaimRequest(policy, given["pool"], Limits(given["max_evictions"], given["allow"]))
    consent = Consent(run, RECLAIM, "No pod is waiting for the pool")
    plan = plan_reclaim(run.cluster, request, given["only"])
    plan = rehearse(consent.server, plan) if consent.server else plan
    if forbidden := policy.pools[request.pool].reclaim is Reclaim.NEVER:
        say(f'refused: pool "{request.pool}" has reclaim: Never')
    if (code := consent.withheld(plan, _doing(plan))) is not None:
        return code or int(forbidden)

    assert consent.server
    with stopping_gracefully() as stop:
        reclaimer = Reclaimer(consent.server, request, given["timeout"], stop, say)
        code = consent.conclude(reclaimer.carry_out(plan))
    return INTERRUPTED if stop.requested else code or int(forbidden or bool(reclaimer.problems))


def _doing(plan: ReclaimPlan) -> str | None:
    evictions = sum(len(step.victims) for step in plan.placing)
    parts = [f"evict {counted(evictions, 'pod')} and place {len(plan.placing)}"] if plan.placing else []
    parts += [f"clear the expired hold on {', '.join(plan.expired_holds)}"] if plan.expired_holds else []
    return ", and ".join(parts) or None
