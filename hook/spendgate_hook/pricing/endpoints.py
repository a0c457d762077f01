"""Where a request goes, and whose host that is."""

from __future__ import annotations

from spendgate_hook.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Api, Policy, Server

_UPGRADE = "WEBSOCKET"
_DOTS = {".", ".."}


class Endpoint(Record):
    method: str
    host: str
    path: str  # percent-decoded, and without its query string
    is_upgrade: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Endpoint) and self.name == other.name

    @property
    def name(self) -> str:
        method = _UPGRADE if self.is_upgrade else self.method
        return f"{method} {self.host}{self.path}"

    @classmethod
    def named(cls, name: str) -> Endpoint:
        method, _, address = name.partition(" ")
        host, slash, rest = address.partition("/")
        if method == _UPGRADE:
            return cls(method="GET", host=host, path=slash + rest, is_upgrade=True)
        return cls(method=method, host=host, path=slash + rest)

    @property
    def segments(self) -> list[str]:
        return self.path.removeprefix("/").removesuffix("/").split("/")

    @property
    def is_plain(self) -> bool:
        """Whether the server is sure to read the path as we do."""
        has_odd_character = not self.path.isprintable() or any(c in self.path for c in "\\?#;%")
        return not has_odd_character and "//" not in self.path and not _DOTS & {*self.segments}

    @property
    def is_mcp(self) -> bool:
        return self.host.startswith("mcp.") or (self.is_plain and self.segments[-1] == "mcp")


def tables_of(policy: Policy) -> list[tuple[str, Api | Server]]:
    """List what may name a host. Of two that name the same, the first gives it its profile."""
    return [*policy.apis.items(), *policy.servers.items()]


def tables_at(host: str, policy: Policy) -> list[tuple[str, Api | Server]]:
    return [pair for pair in tables_of(policy) if host.lower() in map(str.lower, pair[1].hosts)]


def profile_at(host: str, policy: Policy) -> str | None:
    return next((name for name, _ in tables_at(host, policy)), None)
