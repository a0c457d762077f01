"""The rows of a prompt with changed words. Its unchanged words give way first."""

from itertools import chain, repeat

from spendgate.view.changed_words import Marked
from spendgate.view.text import Row, cells, marked, pad

MORE = " [v: more]"
_CHANGES_CUT = " [v: more changes]"


class MarkedPrompt:
    def __init__(self, label: str, marks: Marked, indent: int, width: int) -> None:
        self._label = label
        self._marks = marks
        self._indent = max(indent, cells(label) + 1)
        self._width = max(1, width - self._indent)
        self.whole = self._beside_label(marks.rows(self._width))
        self.least_rows = len(marks.rows(self._width, 0, MORE))

    def within(self, height: int, hides_more: bool) -> list[Row]:
        """`hides_more` says that other arguments are out of sight if it takes all its rows."""
        if len(self.whole) < height or (len(self.whole) == height and not hides_more):
            return self.whole
        rows = self._marks.rows(self._width, None, MORE)
        if len(rows) > height:
            rows = self._marks.excerpt(self._width, height, MORE)
        if len(rows) > height:
            rows = [*rows[: height - 1], marked(rows[height - 1], _CHANGES_CUT, self._width)]
        return self._beside_label(rows)

    def _beside_label(self, rows: list[Row]) -> list[Row]:
        labels = chain([self._label], repeat(""))
        return [[(pad(next(labels), self._indent), "dim"), *row] for row in rows]
