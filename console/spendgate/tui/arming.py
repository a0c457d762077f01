"""Deciding whether a key press was meant for the call that is on screen."""

from math import inf

QUIET_S = 0.75  # longer than a keyboard waits before it repeats a held key


class Arming:
    """Times are those at which keys arrived, so a slow screen cannot stretch or queue them."""

    def __init__(self) -> None:
        self._ready_at = {"approve": 0.0, "deny": 0.0}
        self._painted_at = 0.0

    def disarm(self, now: float, *kinds: str) -> None:
        for kind in kinds:
            self._ready_at[kind] = max(self._ready_at[kind], now + QUIET_S)

    def moved(self) -> None:
        self._painted_at = inf

    def painted(self, now: float) -> None:
        self._painted_at = min(self._painted_at, now)

    @property
    def awaits_paint(self) -> bool:
        return self._painted_at == inf

    def wait_s(self, kind: str, now: float) -> float:
        return max(0, self._ready_at[kind] - now)

    def is_armed(self, kind: str, now: float) -> bool:
        return not self.wait_s(kind, now)

    def would_count(self, kind: str, at: float) -> bool:
        return self.is_armed(kind, at) and at >= self._painted_at

    def press(self, kind: str, at: float) -> bool:
        """Say whether a press counts. Each starts a new quiet time, so repeats never do."""
        counts = self.would_count(kind, at)
        self.disarm(at, kind)
        return counts
