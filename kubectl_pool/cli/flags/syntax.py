"""Accepts the ways of spelling flags that kubectl allows and click does not."""

from collections.abc import Iterator

import click


class KubectlSyntax(click.Command):
    """A command that understands `-o=json`, `--flag=true`, and `--dry-run` with no value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._in_clicks_syntax(ctx, iter(args))))

    def _in_clicks_syntax(self, ctx: click.Context, args: Iterator[str]) -> Iterator[str]:
        options = {name: each for each in self.get_params(ctx) if isinstance(each, click.Option) for name in each.opts}
        for arg in args:
            name, equals, value = arg.partition("=")
            option = options.get(name)
            if option is None:
                yield arg
                if arg == "--" or (isinstance(self, click.Group) and not arg.startswith("-")):
                    yield from args
            elif option.is_flag and value in ("true", "false"):  # --all-namespaces=true
                yield from [name] if value == "true" else []
            elif option.is_flag:
                yield arg
            elif equals:  # -o=json
                yield from (name, value)
            elif name == "--dry-run":  # its value is optional, so the next word is never it
                yield from (name, "client")
            else:
                yield name
                yield from [word for word in [next(args, None)] if word is not None]
