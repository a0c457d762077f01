"""The console: wires the board to its screens."""

import asyncio
import gc
import os
import sys
import traceback
from time import monotonic

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import AwaitMount

from spendgate.setup.claude_files import installed_scopes, settings_paths
from spendgate.tui import terminal
from spendgate.tui.board import Board
from spendgate.tui.chrome import Page
from spendgate.tui.keys import help_rows
from spendgate.tui.queue_screen import QueueScreen
from spendgate.tui.reader_screen import Reader
from spendgate.tui.spend_screen import Spend
from spendgate.tui.themes import THEMES, default_theme
from spendgate_hook.errors import GateError
from spendgate_hook.home import Home, identity
from spendgate_hook.notify import facts

CHECKUP_S = 300


class Console(App[None]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (20, "-short"), (30, "-tall")]
    BINDINGS = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, home: Home, theme: str | None = None, is_demo: bool = False) -> None:
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        for palette in THEMES.values():
            self.register_theme(palette)
        self.theme = theme or default_theme()
        self.is_demo = is_demo
        self.scopes = installed_scopes()
        self.board = Board(home)
        self.key_time = 0.0
        self._opening: AwaitMount | None = None
        self._announced: set[str] = set()
        self._title_shown = ""

    def get_default_screen(self) -> Screen[None]:
        return QueueScreen(self.board)

    def on_ready(self) -> None:
        self._write(terminal.SAVE_TITLE)
        self.update()
        self.run_worker(self._watch())
        if not self.is_demo:
            self.run_worker(self._check_up())
        gc.freeze()  # or a full collection now and then stalls a key press

    def on_unmount(self) -> None:
        self.board.close()

    async def on_event(self, event: events.Event) -> None:
        key = event if isinstance(event, events.Key) and not event.is_forwarded else None
        if key is None or not await self._take_key(key):
            await super().on_event(event)

    async def _take_key(self, key: events.Key) -> bool:
        """Finish each key before the next, so that fast typing lands in the dialog it opened."""
        bound = self.active_bindings.get(key.key) if self.focused is None else None
        if bound:
            self.key_time = key.time
            await self.run_action(bound.binding.action, bound.node)
            opening, self._opening = self._opening, None
            if opening:
                await opening
        elif key.is_printable and isinstance(self.screen, QueueScreen):
            # Someone is typing into the wrong pane, and sooner or later will type an a.
            self.screen.selection.arming.disarm(key.time, "approve", "deny")
        return bound is not None

    def open(self, screen: Screen[None]) -> None:
        self._opening = self.push_screen(screen)

    async def _watch(self) -> None:
        from spendgate.tui.watcher import changes

        async for _ in changes(self.board.home):
            self.update()

    async def _check_up(self) -> None:
        from spendgate.tui.watcher import doctor_failures

        paths = [*map(str, settings_paths().values()), self.board.home.policy]
        examined, due = None, 0.0
        while True:
            state = (list(map(identity, paths)), self.board.fault)
            if state != examined or monotonic() > due:
                examined, due, self.scopes = state, monotonic() + CHECKUP_S, installed_scopes()
                self.board.findings = await doctor_failures(self.board.home)
                self.update()
            await asyncio.sleep(2)

    def update(self) -> None:
        self.board.refresh()
        for screen in self.screen_stack:
            if (
                isinstance(screen, Page)
                and screen.is_mounted
                and (screen.is_queue or screen.is_current)
            ):
                screen.sync()
        waiting = self.board.waiting
        if new := [call for call in waiting if call.id not in self._announced]:
            self._write("\a" + terminal.notification(facts(new[0])["message"]))
        self._announced = {call.id for call in waiting}
        if (title := terminal.title(len(waiting), self.board.usage.paused)) != self._title_shown:
            self._title_shown = title
            self._write(title)

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def _fatal_error(self) -> None:
        """Print a plain traceback. Textual's own shows local variables, and so a call's secrets."""
        self._exit_renderables.append(Text("".join(traceback.format_exception(self._exception))))
        self._close_messages_no_wait()

    def action_next_theme(self) -> None:
        names = list(THEMES)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]

    def action_spend(self) -> None:
        self.open(Spend(self.board.home))

    def action_help(self) -> None:
        if getattr(self.screen, "heading", None) != "Help":
            self.open(Reader("Help", help_rows))


def open_console(home: Home, theme: str | None, is_demo: bool = False) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise GateError(
            "The console needs a terminal. Without one, use `spendgate pending` and `approve`."
        )
    app = Console(home, theme, is_demo)
    with terminal.tmux_passthrough():
        app.run()
    sys.stdout.write(terminal.RESTORE_TITLE)
    return app.return_code or 0
