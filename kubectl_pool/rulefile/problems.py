"""What is wrong with the rules, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

from kubectl_pool.core.errors import PoolError
from kubectl_pool.model.rules import Location


@dataclass(frozen=True, order=True)
class Problem:
    """One error in the rules, with where it stands and the kind and name of its document."""

    location: Location
    message: str
    kind: str = ""
    name: str = ""

    def __str__(self) -> str:
        document = f'{self.kind} "{self.name}": ' if self.name else f"{self.kind}: " if self.kind else ""
        return f"{self.location}: {document}{self.message}"


class RulesError(PoolError):
    """The rules are invalid. The error has all their problems, and one line for each of them in `args`."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__(*map(str, self.problems))
