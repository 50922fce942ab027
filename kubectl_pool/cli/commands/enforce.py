"""The command `enforce`."""

import click

from kubectl_pool.cli.command import pool_command
from kubectl_pool.cli.consent import Presentation, run_with_consent
from kubectl_pool.cli.flags.output import OUTPUT
from kubectl_pool.cli.flags.selection import RULES, exempt_namespaces_option
from kubectl_pool.cli.flags.values import one_of
from kubectl_pool.cli.flags.writing import WRITING, WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.model.enforcement import MUTATING_APIS, Action, EnforceOptions
from kubectl_pool.operations.enforce import enforce
from kubectl_pool.operations.install.operation import InstallOperation
from kubectl_pool.operations.write.sequence import DryRun
from kubectl_pool.output.enforce import ENFORCE, describe_install, policy_manifests


@pool_command(
    click.option("--apply", is_flag=True, help="Install the policies, and remove those that are no longer wanted"),
    click.option(
        "--action",
        type=one_of(tuple(Action)),
        default=Action.WARN,
        metavar="ACTION",
        help="What to do with a pod that could land where the rules forbid: warn (the default) or deny",
    ),
    click.option("--mutate", is_flag=True, help="Add a mutating policy, which confines each new pod to its nodes"),
    click.option(
        "--mutating-api",
        type=one_of(MUTATING_APIS),
        metavar="VERSION",
        help="The version of the mutating policy to print: v1 (the default), or v1beta1 before Kubernetes 1.36",
    ),
    exempt_namespaces_option("Let the pods of these namespaces be"),
    WRITING,
    OUTPUT,
    RULES,
)
def command(
    run: Invocation,
    apply: bool,
    action: Action,
    mutate: bool,
    mutating_api: str | None,
    exempt: tuple[str, ...],
    writing: WriteFlags,
) -> int:
    """Install or print admission policies with which the API server holds new pods to the rules.

    With --apply it shows its plan and the workloads that would be shut out, asks, and proves that the policies work.
    Without, it prints them as YAML or JSON, for git, and needs no cluster.

    \b
    Examples:
      kubectl pool enforce --apply --mutate --dry-run
      kubectl pool enforce --apply --mutate --action deny --exempt-namespace 'cert-*'
      kubectl pool enforce --mutate --mutating-api v1beta1 > policies.yaml
    """
    if mutating_api and (apply or not mutate):
        say(f"warning: --mutating-api has no effect {'with --apply' if apply else 'without --mutate'}")
    options = EnforceOptions(mutate=mutate, exempt_namespaces=tuple(sorted(set(exempt))))
    if apply:
        operation = InstallOperation(run.rules_from_files("enforce"), options, action)
        return run_with_consent(run, operation, writing, Presentation(ENFORCE, "", describe_install))
    if writing.yes or writing.dry_run is not DryRun.NONE or run.style.query:
        raise click.UsageError("--yes, --dry-run and --query go only with --apply")
    if run.style.format not in ("", "yaml", "json"):
        raise click.UsageError("the policies can be printed only with -o yaml or -o json")
    policies = enforce(run.rules_from_files("enforce"), options, action, mutating_api or "v1")
    for warning in (*policies.warnings, *filter(None, [policies.size_warning])):
        say(f"warning: {warning}")
    write(policy_manifests(policies.objects, run.style.format))
    return 0
