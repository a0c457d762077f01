"""Handing keys to the screens one at a time, and dropping those that were meant for another."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual import events
from textual.app import App
from textual.widget import Widget

from spendgate.tui.key_in_hand import KeyInHand
from spendgate.tui.navigator import Navigator
from spendgate.tui.queue_screen import QueueScreen
from spendgate.tui.surplus import SurplusKeys

CATCH_UP_S = 1  # the longest that a widget may hold up the next key

Forward = Callable[[events.Key], Awaitable[None]]


class KeyDispatch:
    def __init__(
        self,
        app: App[None],
        navigator: Navigator,
        in_hand: KeyInHand,
        surplus: SurplusKeys,
    ) -> None:
        self._app = app
        self._navigator = navigator
        self._in_hand = in_hand
        self._surplus = surplus

    async def take(self, key: events.Key, forward: Forward) -> None:
        """Run a key's binding. A key that has none goes to `forward`, for the focused widget."""
        if key.is_forwarded:
            return  # no widget wanted it, and by now another screen's bindings may be in force
        if self._surplus.drops(key.key, key.time):
            self._note_stray(key)
            return
        self._in_hand.name = key.key
        self._in_hand.arrived_at = key.time
        await self._handle(key, forward)
        self._in_hand.name = None

    async def _handle(self, key: events.Key, forward: Forward) -> None:
        """Finish each key before the next, so that each meets the screen that the last one left."""
        self._app.app_focus = True  # gives a field back the focus that it lost with the window
        target = self._app.focused or self._app.screen
        if not await self._run_binding(key):
            self._note_stray(key)
            await forward(key)
        if not isinstance(target, QueueScreen):  # the queue has only bindings, which have run
            await self._catch_up(target)
        await self._navigator.finish_opening()

    async def _run_binding(self, key: events.Key) -> bool:
        bound = self._app.active_bindings.get(key.key)
        focused = self._app.focused
        # Textual leaves out the bindings of keys that a field takes, but overlooks the slash.
        is_typed = focused is not None and focused.check_consume_key(key.key, key.character)
        if bound is None or is_typed:
            return False
        return await self._app.run_action(bound.binding.action, bound.node)

    async def _catch_up(self, target: Widget) -> None:
        """Wait until what a key has set off has made its way from a widget up to its screen."""
        screen = self._app.screen
        if screen not in target.ancestors_with_self:
            return
        for node in target.ancestors_with_self:
            if node is self._app or not screen.is_active:
                return
            reached = asyncio.Event()
            if node.call_later(reached.set):
                with suppress(TimeoutError):  # a widget that is being removed never answers
                    await asyncio.wait_for(reached.wait(), CATCH_UP_S)

    def _note_stray(self, key: events.Key) -> None:
        screen = self._app.screen
        if key.is_printable and isinstance(screen, QueueScreen):
            # Someone is typing into the wrong pane, and sooner or later will type an a.
            screen.selection.arming.disarm_all(key.time)
