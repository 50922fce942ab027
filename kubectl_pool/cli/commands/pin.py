import click

from kubectl_pool.cli import options
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin_flow import plan_and_apply
from kubectl_pool.cli.values import Parsed, one_of
from kubectl_pool.model.policy import Mode, Pin
from kubectl_pool.operations.pinning import PinRequest
from kubectl_pool.output.plans import PIN
from kubectl_pool.rulefile.tolerations import parse_toleration


@options.pool_command(
    *options.SCOPE,
    click.option("--to-pool", metavar="POOL", help="Pin what is named to this pool"),
    click.option("--to-node", multiple=True, type=options.NAME, help="Pin what is named to this node; repeatable"),
    click.option("--mode", type=one_of(tuple(Mode)), metavar="MODE", help="Required (the default) or Preferred"),
    click.option(
        "--toleration",
        multiple=True,
        type=Parsed("toleration", parse_toleration),
        metavar="KEY[=VALUE][:EFFECT]",
        help="Add this toleration with the pin; repeatable",
    ),
    *options.WRITING,
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
)
def command(run: Invocation) -> int:
    """Pin workloads to a pool or to nodes, with node affinity.

    With no target it applies the PinPolicies. A pod's name stands for its workload. It shows the plan and asks first.

    \b
    Examples:
      kubectl pool pin -A --dry-run
      kubectl pool pin deploy/web --to-pool general
      kubectl pool pin sts/db --to-node db-1 --to-node db-2 --toleration dedicated=db:NoSchedule
    """
    pin = _manual_pin(run)
    policy = run.written_policy("pinning by policy") if pin is None else run.policy() if pin.pool else None
    return plan_and_apply(run, PIN, PinRequest(policy, pin))


def _manual_pin(run: Invocation) -> Pin | None:
    given = run.options
    if given["to_pool"] == "":  # an unset shell variable must not turn into "apply every policy"
        raise click.UsageError("--to-pool needs the name of a pool")
    if not given["to_pool"] and not given["to_node"]:
        if given["mode"] or given["toleration"]:
            raise click.UsageError("--mode and --toleration need --to-pool or --to-node; a PinPolicy has its own")
        return None
    if given["to_pool"] and given["to_node"]:
        raise click.UsageError("give either --to-pool or --to-node, not both")
    if not given["names"] and not (given["selector"] and given["selector"].requirements):
        raise click.UsageError("name what to pin, as in deployment/web, or select it with -l")
    return Pin(given["to_pool"], given["to_node"], given["mode"] or Mode.REQUIRED, given["toleration"])
