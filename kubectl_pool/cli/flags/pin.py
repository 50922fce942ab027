"""The flags of `pin` and `unpin`."""

from dataclasses import dataclass

import click

from kubectl_pool.cli.flags.group import FlagGroup
from kubectl_pool.cli.flags.selection import NAME
from kubectl_pool.cli.flags.values import Parsed, one_of
from kubectl_pool.cli.flags.writing import timeout_option
from kubectl_pool.core.objects import Toleration
from kubectl_pool.model.pin_request import PinByPolicy, PinHere, PinPods, PinToTarget
from kubectl_pool.model.rules import Mode, Pin
from kubectl_pool.rulefile.tolerations import parse_toleration


@dataclass(frozen=True)
class TargetFlags:
    """Where `pin` is to pin things, if the PinPolicies are not to decide."""

    to_pool: str | None
    to_node: tuple[str, ...]
    here: bool
    mode: Mode | None
    toleration: tuple[Toleration, ...]
    pod_only: bool

    def action(self) -> PinByPolicy | PinToTarget | PinHere | PinPods:
        """Returns the mode of `pin` that the flags ask for, and raises a usage error if they do not go together."""
        if self.to_pool == "":  # an unset shell variable must not turn into "apply every policy"
            raise click.UsageError("--to-pool needs the name of a pool")
        if self.pod_only and not (self.to_pool or self.to_node):
            raise click.UsageError(POD_ONLY_USAGE)
        targets = sum(map(bool, (self.to_pool, self.to_node, self.here)))
        if targets > 1:
            raise click.UsageError("give only one of --to-pool, --to-node and --here")
        if not targets:
            if self.mode or self.toleration:
                raise click.UsageError(
                    "--mode and --toleration need a target such as --to-pool; a PinPolicy has its own"
                )
            return PinByPolicy()
        pin = Pin(self.to_pool, self.to_node, self.mode or Mode.REQUIRED, self.toleration)
        if self.here:
            return PinHere(pin.mode, pin.tolerations)
        return PinPods(pin) if self.pod_only else PinToTarget(pin)


@dataclass(frozen=True)
class RouteFlags:
    """Whether `pin` or `unpin` changes the cluster or manifests, and the flags that go with only one of the two."""

    wait: bool
    timeout: float
    filenames: tuple[str, ...]
    diff: bool
    write: bool


POD_ONLY_USAGE = "--pod-only needs the pods' names, and --to-pool or --to-node"

TARGET = FlagGroup(
    "target",
    TargetFlags,
    [
        click.option("--to-pool", metavar="POOL", help="Pin what is named to this pool"),
        click.option("--to-node", multiple=True, type=NAME, help="Pin what is named to this node; repeatable"),
        click.option("--here", is_flag=True, help="Pin what is named to the nodes where it runs now"),
        click.option("--mode", type=one_of(tuple(Mode)), metavar="MODE", help="Required (the default) or Preferred"),
        click.option(
            "--toleration",
            multiple=True,
            type=Parsed("toleration", parse_toleration),
            metavar="KEY[=VALUE][:EFFECT]",
            help="Add this toleration with the pin; repeatable",
        ),
        click.option("--pod-only", is_flag=True, help="Change the named Pending pods themselves; this can't be undone"),
    ],
)
ROUTE = FlagGroup(
    "route",
    RouteFlags,
    [
        click.option("--wait", is_flag=True, help="Follow each rollout before the next change, and stop if one stalls"),
        timeout_option("each rollout"),
        click.option(
            "-f",
            "--filename",
            "filenames",
            multiple=True,
            metavar="PATH",
            help="Change manifests and print them, with no cluster: a file, a folder, or -; repeatable",
        ),
        click.option("--diff", is_flag=True, help="With -f, print a unified diff"),
        click.option("--write", is_flag=True, help="With -f, edit the files in place"),
    ],
)
