"""One run of a command: the rules, cluster and output style that its flags ask for."""

import logging
import shutil
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import click

from kubectl_pool.cli.flags.connection import given
from kubectl_pool.cli.flags.values import parse_duration, parse_names
from kubectl_pool.cli.terminal import PROGRESS, say, write
from kubectl_pool.cluster.connection import kubeconfig
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.errors import UsageError
from kubectl_pool.core.selectors import EVERYTHING
from kubectl_pool.model.policy import Policy
from kubectl_pool.model.reports import Report
from kubectl_pool.operations.read.scope import Scope
from kubectl_pool.output.formats.views import Style, View, render
from kubectl_pool.rulefile.loading import VARIABLE, Rules, find_rules
from kubectl_pool.rulefile.names import check_name


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


class Invocation:
    def __init__(self, ctx: click.Context) -> None:
        self.options = ctx.params
        self._flags = given(ctx)
        self._said: set[str] = set()
        if sum(self.options.get(name, ()).count("-") for name in ("rules", "snapshots", "filenames", "against")) > 1:
            raise click.UsageError("standard input can be read only once")
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        self.style = Style(
            self.options.get("output") or "", not self.options.get("no_headers"), self.options.get("query"), width
        )
        if self.style.query and self.style.format not in ("", "json", "yaml"):
            raise click.UsageError("--query goes only with -o json or -o yaml")
        if not (verbosity := self._flags.get("--v", "0")).isdecimal():
            raise click.UsageError(f'-v takes a number, not "{verbosity}"')
        log = logging.getLogger("kubectl_pool")
        log.addHandler(_Notices())
        log.setLevel(logging.DEBUG if int(verbosity) >= 6 else logging.WARNING)

    @property
    def offline(self) -> bool:
        return bool(self.options.get("snapshots") or self.options.get("filenames"))

    @cached_property
    def cluster(self) -> Cluster:
        if namespace := self._flags.get("--namespace", ""):
            check_name(namespace)
        if self.offline:
            return SavedCluster(self.options["snapshots"], namespace)
        return LiveCluster(kubeconfig.connection_for(self._connection_flags()), PROGRESS.update)

    def flags_to_repeat(self) -> list[str]:
        """For a command that we suggest: those that choose the cluster and the user, less any secret."""
        return [f"{name}={self._flags[name]}" for name in ("--kubeconfig", "--context", "--as") if name in self._flags]

    def policy(self) -> Policy | None:
        """None if there are no rule files, and pools are to be guessed."""
        if self._rules.note:
            self.say_once(self._rules.note)
        return self._rules.policy

    def written_policy(self, purpose: str) -> Policy:
        """Guessed rules are for looking, never for acting on."""
        if self._rules.policy is None:
            raise UsageError(f"{purpose} needs rule files: pass --rules, set ${VARIABLE}, or keep them in ./rules")
        self.policy()
        return self._rules.policy

    @property
    def rule_paths(self) -> Sequence[str]:
        return self._rules.paths

    def scope(self) -> Scope:
        names, everywhere = parse_names(self.options["names"]), self.options["all_namespaces"]
        if names and everywhere:
            raise click.UsageError("a name can't be looked up across all namespaces; use -n in place of -A")
        labels, fields = self.options["selector"] or EVERYTHING, self.options["field_selector"] or ""
        return Scope(None if everywhere else self.cluster.namespace, names, labels, fields)

    def show(self, view: View, report: Report[Any], *, if_empty: str = "") -> None:
        text = render(view, report, self.style)
        self.warn(report)
        if if_empty and not report.items and self.style.is_table:
            say(if_empty + (f" in {report.namespace} namespace." if report.namespace else "."))
        write(text)

    def warn(self, report: Report[Any]) -> None:
        for notice in report.notices():
            self.say_once(f"warning: {notice}")

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)

    @cached_property
    def _rules(self) -> Rules:
        return find_rules(self.options["rules"])

    def _connection_flags(self) -> kubeconfig.Flags:
        def flag(name: str) -> Any:
            return self._flags.get(f"--{name}", "")

        return kubeconfig.Flags(
            flag("kubeconfig"),
            flag("context"),
            kubeconfig.Context(flag("cluster"), flag("user"), flag("namespace")),
            kubeconfig.Server(
                server=flag("server"),
                certificate_authority=flag("certificate-authority"),
                insecure_skip_tls_verify=flag("insecure-skip-tls-verify"),
                tls_server_name=flag("tls-server-name"),
                disable_compression=flag("disable-compression"),
            ),
            kubeconfig.User(
                token=flag("token"),
                client_certificate=flag("client-certificate"),
                client_key=flag("client-key"),
                username=flag("username"),
                password=flag("password"),
                as_user=flag("as"),
                as_uid=flag("as-uid"),
                as_groups=flag("as-group"),
            ),
            parse_duration(flag("request-timeout")) if flag("request-timeout") else None,
        )
