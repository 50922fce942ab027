"""Keeps the rules current while their files change, for a process that stays running."""

from pathlib import Path

from kubectl_pool.core.errors import PoolError
from kubectl_pool.files.finding import File
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.rulefile.loading import FoundRules, load_rules, read_rule_files

_Content = dict[str, list[tuple[str, bytes]]]


class FollowedRules:
    """The last rules that loaded from some paths."""

    def __init__(self, found: FoundRules) -> None:
        assert found.rules
        self.rules: RuleSet = found.rules
        self.failure: str | None = None
        """Why the files as they are now do not load, if they do not."""
        self.is_changing = False
        """Whether the files differed between the last two looks, and so may be half written."""
        self.can_follow = all(Path(path).is_dir() or Path(path).is_file() for path in found.paths)
        """It is false for standard input and for a pipe, which can be read only once."""
        self._paths = found.paths
        self._seen: _Content | str | None = None
        self._loaded: _Content | str | None = None

    def look(self) -> bool:
        """Reads the files, and takes them up if they are new and were the same at the last look. Returns if it did."""
        if not self.can_follow:
            return False
        try:
            files = {path: list(read_rule_files(path)) for path in self._paths}
            content: _Content | str = {path: [(f.name, f.content) for f in each] for path, each in files.items()}
        except PoolError as error:
            files, content = {}, str(error)
        is_first, self.is_changing, self._seen = self._seen is None, self._seen not in (None, content), content
        if self.is_changing or content == self._loaded:
            return False
        self._loaded, self.failure = content, content if isinstance(content, str) else self._load(files)
        return not is_first

    def _load(self, files: dict[str, list[File]]) -> str | None:
        try:
            self.rules = load_rules(self._paths, lambda path: iter(files[path]))
        except PoolError as error:
            return "; ".join(error.args)
        return None
