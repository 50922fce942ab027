"""Collects the warnings of one command."""

from collections.abc import Hashable, Iterable

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.model.messages import Advice, GrantAccess, Hint, Message
from kubectl_pool.model.rules import FieldNotSavedError
from kubectl_pool.model.snapshot import Unreadable


class Warnings:
    """The warnings so far. Each is given once, however many pods cause it."""

    def __init__(self) -> None:
        self._messages: dict[Hashable, Message] = {}

    def add(self, text: str, *advice: Advice, once_for: Hashable = None) -> None:
        """Adds a warning, unless there is one already with the same text or, if that is given, the same `once_for`."""
        self._messages.setdefault(text if once_for is None else once_for, Message(text, *advice))

    def add_failure(self, what: str, error: InvalidValueError, once_for: Hashable) -> None:
        """Adds a warning that an expression or an order key could not be evaluated."""
        advice = [Hint.SAVE_SENSITIVE_FIELDS] if isinstance(error, FieldNotSavedError) else []
        self.add(f"{what}: {error}", *advice, once_for=once_for)

    def add_unread(self, text: str, causes: Iterable[Unreadable | None]) -> None:
        """Adds a warning that something is left out because these resources could not be read."""
        self.add(text, *(GrantAccess(each.resource) for each in causes if each and each.is_forbidden))

    def messages(self) -> list[Message]:
        return sorted(self._messages.values(), key=lambda message: message.text)
