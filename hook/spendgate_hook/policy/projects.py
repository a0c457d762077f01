"""Which project a call belongs to. That is worked out anew each time, so past calls move too."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from spendgate_hook.core.money import micros
from spendgate_hook.core.project import PROJECT_LIMITS, Project
from spendgate_hook.policy.repositories import root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy


class Projects:
    def __init__(self, policy: Policy) -> None:
        self.named: dict[str, Project] = {}
        self._roots: dict[str, str] = {}
        self._by_folder: dict[str, Project] = {}
        for name, table in policy.projects.items():
            written = {limit: getattr(table, key) for key, limit in PROJECT_LIMITS.items()}
            limits = {limit: micros(usd) for limit, usd in written.items() if usd is not None}
            self.named[name] = Project(key=name, limits=limits, is_named=True)
            for path in map(os.path.expanduser, table.paths):
                for spelling in (os.path.abspath(path), os.path.realpath(path)):
                    self._by_folder[_comparable(spelling)] = self.named[name]

    def of(self, folder: str, root: str | None) -> Project:
        """`folder` is where the session started, and `root` its repository's main checkout.

        Of two projects that hold the folder, the inner one has it.
        """
        root = self.root(folder, root)
        holding = self._holding(folder) or self._holding(root)
        return holding or Project(key=root)

    def _root_now(self, folder: str) -> str:
        """An old call has no root on record, so it goes with the repository that is there today."""
        if folder not in self._roots:
            self._roots[folder] = folder
            with suppress(OSError, ValueError):
                self._roots[folder] = root_of(folder) or folder
        return self._roots[folder]

    def root(self, folder: str, root: str | None) -> str:
        return root or self._root_now(folder)

    def _holding(self, folder: str) -> Project | None:
        folder = _comparable(folder)
        while folder and folder not in self._by_folder:
            folder = folder.rpartition("/")[0]
        return self._by_folder.get(folder)


def _comparable(path: str) -> str:
    """On macOS, case makes no difference."""
    path = path.rstrip("/")
    return path.lower() if sys.platform == "darwin" else path
