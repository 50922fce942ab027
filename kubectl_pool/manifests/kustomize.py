"""Finds out which files are Kustomize patches, from the kustomizations that name them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kubectl_pool.core.fields import value_at
from kubectl_pool.files import limits
from kubectl_pool.files.documents import load_documents
from kubectl_pool.files.errors import FileFormatError
from kubectl_pool.files.finding import read_files

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Kustomizations:
    """The kustomizations around some files. Kustomize lets one name only the files in its own folder or below."""

    def __init__(self, files: Iterable[str]) -> None:
        """The files' own kustomizations count wherever their patches are, since that restriction can be lifted."""
        self._given = [Path(file).resolve().parent for file in files if Path(file).name in _NAMES]
        self._patches: dict[Path, dict[Path, str]] = {}

    def naming_as_patch(self, file: str) -> str | None:
        """Returns a kustomization that has the file as a patch. Raises FileFormatError if one above it is broken."""
        path = Path(file).resolve()
        found = [self._patches_in(folder) for folder in path.parents]
        for folder in self._given:
            with suppress(FileFormatError):  # it is reported as a file of its own
                found.append(self._patches_in(folder))
        return next((patches[path] for patches in found if path in patches), None)

    def _patches_in(self, folder: Path) -> dict[Path, str]:
        if folder not in self._patches:
            files = (os.path.relpath(folder / name) for name in _NAMES if os.access(folder / name, os.F_OK))
            self._patches[folder] = {(folder / patch).resolve(): file for file in files for patch in _patch_files(file)}
        return self._patches[folder]


def _patch_files(kustomization: str) -> Iterator[str]:
    [file] = read_files(kustomization, limits.MANIFEST.read)
    for document in load_documents(kustomization, file.content):
        for name in ("patches", "patchesStrategicMerge", "patchesJson6902"):
            entries = value_at(document, name)
            for entry in entries if isinstance(entries, list) else ():
                path = entry if isinstance(entry, str) else value_at(entry, "path")
                if isinstance(path, str) and path.isprintable() and ": " not in path:  # the rest are inline patches
                    yield path
