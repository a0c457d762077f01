"""The projects on record: what each is called, and which of them a name or a path means."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from spendgate_hook.core.call import Call
from spendgate_hook.core.errors import GateError
from spendgate_hook.policy.projects import Projects
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.places import Place, Places, every_place
from spendgate_hook.store.search import Filter

if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_PATH_STARTS = ("/", "~", "./", "../")
_MOST_LISTED = 20  # in an error


class Directory:
    def __init__(self, policy: "Policy", ledger: Ledger | None = None) -> None:
        self._projects = Projects(policy)
        self._keys: dict[Place, str] = {}
        self._places: list[Place] = []
        self._place_of_folder: dict[str, Place] = {}
        self._roots_by_ending: defaultdict[str, set[str]] = defaultdict(set)
        if ledger:
            self.read(ledger)

    def read(self, ledger: Ledger) -> None:
        self._places = every_place(ledger)
        self._place_of_folder = {place.folder: place for place in self._places}
        for root in map(self._root, self._places):
            for ending in _endings(root):
                self._roots_by_ending[ending].add(root)

    def key_at(self, place: Place) -> str:
        """Return a project's name in the policy, or else its folder."""
        if place not in self._keys:
            self._keys[place] = self._projects.of(*place).key
        return self._keys[place]

    def key_of(self, call: Call) -> str:
        return self.key_at(Place(call.project, call.root))

    def name(self, key: str) -> str:
        """Return the shortest name that means this project alone, such as acme/trailer."""
        if key in self._projects.named:
            return key
        for ending in _endings(key):
            others = self._roots_by_ending.get(ending, set()) - {key}
            if not others and ending not in self._projects.named:
                return ending
        return key or "-"

    def name_of(self, call: Call) -> str:
        return self.name(self.key_of(call))

    def name_at(self, folder: str) -> str:
        return self.name(self.key_at(self._place_of_folder.get(folder, Place(folder, None))))

    def look_up(self, wanted: Filter) -> Filter:
        """Fill in the places of the project that a filter names."""
        if not wanted.project:
            return wanted
        inside = set(self._places_of(wanted.project))
        folders = {place.folder for place in inside}
        but_not = [p for p in self._places if p.folder in folders and p not in inside]
        return wanted._replace(places=Places(tuple(sorted(folders)), tuple(but_not)))

    def _places_of(self, typed: str) -> list[Place]:
        name = typed.rstrip("/")
        if name in self._projects.named:
            return self._where(lambda place: self.key_at(place) == name)
        is_path = f"{name}/".startswith(_PATH_STARTS)
        if not is_path and (found := self._named_like(name)):
            return found
        if found := self._under(typed):
            return found
        raise GateError(f"No project matches {typed!r}. {self._all_of_them()}")

    def _named_like(self, name: str) -> list[Place]:
        """Try repositories first, and then the folders inside them where sessions started."""
        roots = self._roots_by_ending.get(name, set())
        folders = {place.folder for place in self._places if place.folder.endswith(f"/{name}")}
        if len(paths := roots or folders) > 1:
            raise GateError(f"{name!r} may be {_listed(paths, ' or ')}. Give more of its path.")
        if roots:
            return self._where(lambda place: self._is_part_of(place, roots))
        return [place for folder in folders for place in self._under(folder)]

    def _under(self, path: str) -> list[Place]:
        path = os.path.expanduser(path)
        tops = tuple(
            f"{top.rstrip('/')}/" for top in (os.path.abspath(path), os.path.realpath(path))
        )
        return self._where(
            lambda place: (
                f"{place.folder}/".startswith(tops) or f"{self._root(place)}/".startswith(tops)
            )
        )

    def _is_part_of(self, place: Place, roots: set[str]) -> bool:
        """Leave out a named project that lies inside the repository: it is another client."""
        projects = {self._projects.of(root, root).key for root in roots}
        return self._root(place) in roots and self.key_at(place) in projects

    def _root(self, place: Place) -> str:
        return self._projects.root(*place)

    def _where(self, test: Callable[[Place], bool]) -> list[Place]:
        return list(filter(test, self._places))

    def _all_of_them(self) -> str:
        keys = {*self._projects.named, *map(self.key_at, self._places)} - {""}
        if not keys:
            return "There are none yet."
        names = []
        for key in keys:
            name = self.name(key)
            clashes = "/" in name
            names.append(key if clashes else name)
        return f"The projects are {_listed(names, ', ')}."


def _endings(path: str) -> Iterator[str]:
    """Yield trailer, acme/trailer and so on."""
    parts = [part for part in path.split("/") if part]
    for start in reversed(range(len(parts))):
        yield "/".join(parts[start:])


def _listed(names: Iterable[str], gap: str) -> str:
    in_order = sorted(names, key=lambda name: (name.startswith("/"), name))
    text = gap.join(in_order[:_MOST_LISTED])
    if len(in_order) > _MOST_LISTED:
        text += f"{gap}{len(in_order) - _MOST_LISTED:,} more (`spendgate report --by project`)"
    return text
