"""Opening and closing screens."""

from time import monotonic

from textual.app import App
from textual.screen import Screen
from textual.widget import AwaitMount

from spendgate.tui.key_in_hand import KeyInHand
from spendgate.tui.surplus import SurplusKeys


class Navigator:
    def __init__(self, app: App[None], key: KeyInHand, surplus: SurplusKeys) -> None:
        self._app = app
        self._key = key
        self._surplus = surplus
        self._opening: AwaitMount | None = None

    def open(self, screen: Screen[None]) -> None:
        self._opening = self._app.push_screen(screen)

    def replace(self, screen: Screen[None]) -> None:
        """Put one dialog in another's place, with no moment between at which the queue has keys."""
        self._app.pop_screen()
        self.open(screen)

    async def finish_opening(self) -> None:
        """Wait until the screen that was just opened, if any, can take keys."""
        opening = self._opening
        self._opening = None
        if opening:
            await opening

    def close(self, screen: Screen[None]) -> None:
        """Close a screen, unless it has closed already."""
        if not screen.is_active:
            return
        self._app.pop_screen()
        is_at_queue = len(self._app.screen_stack) == 1
        if is_at_queue:  # elsewhere, a second Esc goes back further
            self._surplus.closed(self._key.name, monotonic())

    def drop_keys_typed_ahead(self) -> None:
        self._surplus.closed(None, monotonic())
