"""Warnings, each given once however many pods cause it."""

from collections.abc import Hashable


class Warnings:
    def __init__(self) -> None:
        self._messages: dict[Hashable, str] = {}

    def add(self, message: str, once_for: Hashable = None) -> None:
        self._messages.setdefault(message if once_for is None else once_for, message)

    def messages(self) -> list[str]:
        return sorted(self._messages.values())
