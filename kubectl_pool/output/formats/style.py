"""The user's choices about output."""

from dataclasses import dataclass, field

from kubectl_pool.model.rules import Expression
from kubectl_pool.output.advice import FlagsToRepeat

_WIDTH_WITH_NO_TERMINAL = 120


@dataclass(frozen=True)
class Style:
    """How a report is to be printed."""

    format: str = ""
    headers: bool = True
    query: Expression | None = None
    terminal_width: int | None = None
    """The width of the terminal, or None if stdout is not one."""
    in_colour: bool = False
    one_line: bool = False
    """Whether JSON is printed on a single line."""
    is_verbose: bool = False
    to_repeat: FlagsToRepeat = field(default_factory=FlagsToRepeat)
    """What is added to the commands that a table or an explanation suggests."""

    @property
    def is_json(self) -> bool:
        return self.format == "json" or (self.format == "" and self.query is not None)

    @property
    def is_table(self) -> bool:
        return self.format in ("", "wide") and self.query is None

    @property
    def is_for_people(self) -> bool:
        """Whether this is the default view. Scripts read the other tables, whose columns must therefore not change."""
        return self.format == "" and self.query is None and self.headers

    @property
    def width(self) -> int:
        """The width that the default view keeps to."""
        return self.terminal_width or _WIDTH_WITH_NO_TERMINAL
