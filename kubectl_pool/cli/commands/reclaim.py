"""The command `reclaim`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.consent import Presentation, run_with_consent
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import WHOLE_CLUSTER
from kubectl_pool.cli.flags.sources import RULES, SNAPSHOT
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.cli.flags.writing import WRITING, WriteFlags, timeout_option
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say
from kubectl_pool.model.policy import ObjectName, Reclaim
from kubectl_pool.model.reclaim_plan import Allowance, Limits
from kubectl_pool.operations.reclaim.operation import ReclaimOperation
from kubectl_pool.operations.reclaim.plan import ReclaimRequest
from kubectl_pool.output.reclaim import RECLAIM, describe_reclaim
from kubectl_pool.rulefile.names import parse_object_name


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
    timeout_option("a pod's victims to go"),
    WRITING,
    OUTPUT,
    RULES,
    SNAPSHOT,
    WHOLE_CLUSTER,
)
def command(
    run: Invocation,
    pool: str,
    only: ObjectName | None,
    max_evictions: int,
    allow: tuple[Allowance, ...],
    timeout: float,
    writing: WriteFlags,
) -> int:
    """Take lent capacity back for a pool's waiting pods.

    For each in the pool's order, it holds a node, evicts the least important guests that are in the way, and binds the
    pod. It shows the plan and asks first.

    \b
    Examples:
      kubectl pool reclaim gpu --dry-run
      kubectl pool reclaim gpu --for pod/finetune-w8r4t -n ml-speech
      kubectl pool reclaim gpu --yes --max-evictions 20 --allow local-storage
    """
    policy = run.policy_from_files("reclaim")
    request = ReclaimRequest(policy, policy.pool_named(pool), Limits(max_evictions, allow), only)
    if request.pool.reclaim is Reclaim.NEVER:  # the report shows this only for pods that wait
        say(f'refused: pool "{pool}" has reclaim: Never')
    presentation = Presentation(RECLAIM, "No pod is waiting for the pool", describe_reclaim)
    return run_with_consent(run, ReclaimOperation(request, timeout), writing, presentation)
