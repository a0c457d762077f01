"""Spending over a period."""

from collections.abc import Iterable
from contextlib import closing
from datetime import date, timedelta
from typing import NamedTuple

from textual.binding import Binding

from spendgate.audit.directory import Directory
from spendgate.audit.query import start_of
from spendgate.audit.report import build_report
from spendgate.tui.reader_screen import Reader
from spendgate.tui.wiring import Wiring
from spendgate.view import report_rows
from spendgate.view.text import Row
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import Filter


class Period(NamedTuple):
    heading: str
    days: int | None  # today included


PERIODS = (
    Period("Last 30 days", 30),
    Period("Last 7 days", 7),
    Period("Today", 1),
    Period("All time", None),
)


class Spend(Reader):
    BINDINGS = [Binding("tab,s", "next_period", "period", key_display="Tab", tooltip="Next period")]

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring, PERIODS[0].heading, self._report)
        self._period = 0

    def key_groups(self) -> dict[str, list[Binding]]:
        return {"Spending": self.own_bindings()}

    def _report(self, width: int) -> Iterable[Row]:
        days = PERIODS[self._period].days
        since = None
        if days:
            first_day = date.today() - timedelta(days - 1)
            since = start_of(str(first_day))
        with closing(Ledger(self.board.home.ledger)) as ledger:
            directory = Directory(self.board.policy, ledger)
            return report_rows.rows(build_report(ledger, Filter(since=since), directory), width)

    def action_next_period(self) -> None:
        self._period = (self._period + 1) % len(PERIODS)
        self.heading = PERIODS[self._period].heading
        self.reload()
