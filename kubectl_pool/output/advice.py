"""Spells out advice in the words of the command line. The engine itself names no flag."""

import shlex
from functools import reduce
from typing import Any, assert_never

from kubectl_pool.core.taints import toleration_text
from kubectl_pool.model.messages import (
    AddTolerations,
    Advice,
    AllowVictims,
    ApplyPolicies,
    EnforceAgain,
    ExplainPod,
    Hint,
    Message,
    NextStep,
    PreviewReclaim,
    RaiseEvictionLimit,
    Step,
    UndoPin,
)
from kubectl_pool.model.reports import Report

_HINTS = {
    Hint.FORCE: " (--force pins it anyway, which suits only pods that can preempt others)",
    Hint.FORCE_UNPIN: " (--force unpins it anyway, which suits only if such nodes are about to be added)",
    Hint.REPLACE_SELECTOR: "; --replace-selector takes out what clashes, and unpin puts it back",
    Hint.CHOOSE_TARGET: "; choose with --to-pool or --to-node",
    Hint.PIN_POD_ITSELF: " or, while it is Pending, use --pod-only",
    Hint.PIN_WORKLOAD: "; pin its workload, without --pod-only",
    Hint.EDIT_MANIFEST: "; change the manifest instead, with -f",
    Hint.UNPIN_ORPHANS: "; run: kubectl pool unpin --orphans -A",
    Hint.SAVE_SENSITIVE_FIELDS: "; see snapshot --include-sensitive",
    Hint.WAIT_LONGER: ", or raise --timeout",
    Hint.ORDER_FOR_SORT_ONLY: ", unless it is only for sort --order",
    Hint.EXEMPT_NAMESPACE: ", or add its namespace to those that you pass to enforce --exempt-namespace",
    Hint.ENFORCE: "; let it finish, or first install the policies that enforce --mutate prints",
    Hint.CONFINE_REPLACEMENT: "; first pin its workload, or install the policies that enforce --mutate prints",
}


def spelt_out(message: Message) -> str:
    """Returns the message's text, followed by its advice."""
    return message.text + "".join(map(_phrase, message.advice))


def _phrase(advice: Advice) -> str:
    match advice:
        case Hint():
            return _HINTS[advice]
        case AddTolerations(taints):
            flags = " ".join(f"--toleration {taint}" for taint in taints)
            return f"; add {flags}, or the same to the PinPolicy's tolerations"
        case AllowVictims(allowance):
            return f" (--allow {allowance} overrides this, for the whole plan)"
        case RaiseEvictionLimit(left, needed):
            return f", and --max-evictions leaves {left}; raise it by {needed - left} to allow that"
        case ApplyPolicies(workload, namespace):
            return f"; run: kubectl pool pin {workload} -n {namespace}"
        case PreviewReclaim(pool):
            return f"; see: kubectl pool reclaim {pool} --dry-run"
        case ExplainPod(name, namespace):
            return f"; see: kubectl pool explain pod/{name} -n {namespace}"
        case EnforceAgain():
            return (
                f"; with the same rules and cluster, run: {_enforce_command(advice)} | kubectl apply --server-side -f -"
            )
        case UndoPin():
            return f"; undo it with: {_undo_command(advice)}"
        case NextStep():
            return shlex.join(next_command(advice))
        case _:
            assert_never(advice)


def next_command(advice: NextStep) -> list[str]:
    where = ["-n", advice.namespace] if advice.namespace else []
    match advice.step:
        case Step.RECLAIM:
            return ["kubectl", "pool", "reclaim", advice.pool, "--for", advice.subject, *where, "--dry-run"]
        case Step.RESUME:
            patch = reduce(lambda inner, key: f'{{"{key}":{inner}}}', reversed(advice.suspend_field), "false")
            return ["kubectl", "patch", advice.subject, *where, "--type=merge", "-p", patch]
        case Step.SEE_QUEUE:
            return ["kubectl", "get", "workloads.kueue.x-k8s.io", *where]
        case Step.DESCRIBE:
            return ["kubectl", "describe", advice.subject, *where]
        case Step.SEE_EVENTS:
            return ["kubectl", "events", "--for", advice.subject, *where]
        case Step.SEE_NODES:
            return ["kubectl", "pool", "nodes", *(["--pool", advice.pool] if advice.pool else []), "--sort-by=status"]
        case Step.SEE_USAGE:
            return ["kubectl", "pool", "usage", "--pool", advice.pool, "--by=workload"]


def _enforce_command(advice: EnforceAgain) -> str:
    words = ["--action=deny"] if advice.denies else []
    words += ["--mutate"] if advice.options.mutate else []
    words += (
        [f"--mutating-api={advice.mutating_api}"] if advice.options.mutate and advice.mutating_api == "v1beta1" else []
    )
    words += (f"--exempt-namespace={glob}" for glob in advice.options.exempt_namespaces)
    return shlex.join(["kubectl", "pool", "enforce", *words])


def _undo_command(advice: UndoPin) -> str:
    words, old = [advice.workload, "-n", advice.namespace, *advice.connection], advice.earlier
    if old is None:
        return shlex.join(["kubectl", "pool", "unpin", *words])
    words += [f"--to-pool={old.pool}"] if old.pool else [f"--to-node={node}" for node in old.nodes]
    words += [f"--mode={old.mode}", *(f"--toleration={toleration_text(each)}" for each in old.tolerations)]
    words += ["--replace-selector"] if old.removed else []
    return shlex.join(["kubectl", "pool", "pin", *words])


def notices(report: Report[Any]) -> list[str]:
    """Returns a report's warnings as text: first what could not be read and why, then the others."""
    by_reason: dict[str, list[str]] = {}
    for each in report.unreadable:
        by_reason.setdefault(each.reason, []).append(each.resource)
    unread = [f"partial: could not read {', '.join(names)}: {reason}" for reason, names in by_reason.items()]
    return [*unread, *map(spelt_out, report.warnings)]
