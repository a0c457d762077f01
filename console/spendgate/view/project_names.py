"""What projects are called on screen."""

from collections.abc import Iterable

from spendgate_hook.core.call import Call
from spendgate_hook.policy.projects import Projects
from spendgate_hook.store.ledger import Ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

Place = tuple[str, str | None]  # a session's start folder, and its repository


class ProjectNames:
    """A folder that shares its name with another project gets as many parents as tell it apart."""

    def __init__(self, policy: "Policy", places: Iterable[Place] = ()) -> None:
        self.projects = Projects(policy)
        self._keys = {place: self.projects.of(*place).key for place in set(places)}
        self._known = {*self.projects.named, *self._keys.values()}
        self._names: dict[str, str] = {}

    @classmethod
    def read(cls, ledger: Ledger, policy: "Policy", calls: Iterable[Call] = ()) -> "ProjectNames":
        """Know every project that has spent, and those of `calls`."""
        spent = [(folder, root) for _, folder, root, _ in ledger.place_totals()]
        return cls(policy, [*spent, *((call.project, call.root) for call in calls)])

    def key_of(self, call: Call) -> str:
        place = (call.project, call.root)
        if place not in self._keys:
            self._keys[place] = self.projects.of(*place).key
        return self._keys[place]

    def of(self, call: Call) -> str:
        return self.of_key(self.key_of(call))

    def of_key(self, key: str) -> str:
        if key not in self._names:
            self._names[key] = self._shortest_name(key)
        return self._names[key]

    def _shortest_name(self, key: str) -> str:
        others = [f"/{other}" for other in self._known if other != key]
        parts = key.strip("/").split("/")
        for first in reversed(range(len(parts))):
            name = "/".join(parts[first:])
            if name and not any(other.endswith(f"/{name}") for other in others):
                return name
        return key or "-"
