import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.flags import shared as options
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.pin_cluster import plan_and_apply
from kubectl_pool.model.policy import Mode, Pin
from kubectl_pool.operations.pin.plan import PinRequest
from kubectl_pool.output.pin import PIN
from kubectl_pool.rulefile.tolerations import parse_toleration


@pool_command(
    *options.SCOPE,
    click.option("--to-pool", metavar="POOL", help="Pin what is named to this pool"),
    click.option("--to-node", multiple=True, type=options.NAME, help="Pin what is named to this node; repeatable"),
    click.option("--here", is_flag=True, help="Pin what is named to the nodes where it runs now"),
    click.option("--mode", type=one_of(tuple(Mode)), metavar="MODE", help="Required (the default) or Preferred"),
    click.option(
        "--toleration",
        multiple=True,
        type=Parsed("toleration", parse_toleration),
        metavar="KEY[=VALUE][:EFFECT]",
        help="Add this toleration with the pin; repeatable",
    ),
    click.option("--force", is_flag=True, help="Pin even what would be left Pending"),
    click.option("--pod-only", is_flag=True, help="Change the named Pending pods themselves; this can't be undone"),
    *options.PIN_ROUTES,
    *options.WRITING,
    *options.output(),
    options.RULES,
    options.SNAPSHOT,
)
def command(run: Invocation) -> int:
    """Pin workloads to a pool or to nodes, with node affinity.

    With no target it applies the PinPolicies. A pod's name stands for its workload. It refuses a pin that would leave
    pods Pending, shows the plan, and asks before it writes.

    \b
    Examples:
      kubectl pool pin -A --dry-run
      kubectl pool pin deploy/web --to-pool general
      kubectl pool pin sts/db --to-node db-1 --to-node db-2 --toleration dedicated=db:NoSchedule
      kubectl pool pin -f manifests/ --diff
    """
    pin = _manual_pin(run)
    policy = run.written_policy("pinning by policy") if pin is None else run.policy()
    return plan_and_apply(run, PIN, PinRequest(policy, pin, run.options["force"], run.options["pod_only"]))


def _manual_pin(run: Invocation) -> Pin | None:
    given = run.options
    if given["to_pool"] == "":  # an unset shell variable must not turn into "apply every policy"
        raise click.UsageError("--to-pool needs the name of a pool")
    if given["pod_only"] and not (given["names"] and (given["to_pool"] or given["to_node"])):
        raise click.UsageError("--pod-only needs the pods' names, and --to-pool or --to-node")
    targets = [name for name in ("to_pool", "to_node", "here") if given[name]]
    if not targets:
        if given["mode"] or given["toleration"]:
            raise click.UsageError("--mode and --toleration need a target such as --to-pool; a PinPolicy has its own")
        return None
    if len(targets) > 1:
        raise click.UsageError("give only one of --to-pool, --to-node and --here")
    if not given["names"] and not given["filenames"] and not (given["selector"] and given["selector"].requirements):
        raise click.UsageError("name what to pin, as in deployment/web, or select it with -l")
    return Pin(given["to_pool"], given["to_node"], given["mode"] or Mode.REQUIRED, given["toleration"])
