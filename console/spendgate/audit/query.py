"""Reading what a person types to pick calls from the history."""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.record import Json
from spendgate_hook.core.states import Cause, Outcome
from spendgate_hook.store.search import Filter

OUTCOMES = tuple(outcome.value for outcome in Outcome)
CAUSES = tuple(cause.value for cause in Cause)
_CHOICES = {"outcome": OUTCOMES, "cause": CAUSES}
_NAMES = ("since", "until", "month", "session", "project", "tool", "outcome", "cause")
_UNBILLED = "is:unbilled"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LATEST_MS = 10**14  # in the year 5138: later than any call, and still a date that can be printed


class Month(NamedTuple):
    since: int
    until: int


def parse_query(query: str) -> Filter:
    """Read words such as `tool:generate_video since:2h harbour`."""
    fields: Json = {}
    words = []
    for word in query.split():
        name, _, value = word.partition(":")
        if word == _UNBILLED:
            fields["unbilled"] = True
        elif name not in _NAMES or not value:
            words.append(word)
        elif name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"{name} is one of {', '.join(_CHOICES[name])}.")
        else:  # a space in a value is written as +
            read = {"since": start_of, "until": end_of, "month": month_named}.get(name, str)
            fields[name] = read(value.replace("+", " "))
    return narrowed(Filter(text=" ".join(words)), fields)


def narrowed(wanted: Filter, options: Json) -> Filter:
    """Apply the options that were given. A month narrows whatever period there is."""
    given = {name: value for name, value in options.items() if value is not None}
    month = given.pop("month", None)
    wanted = wanted._replace(**given)
    if month is None:
        return wanted
    if wanted.until is not None:
        month = month._replace(until=min(month.until, wanted.until))
    return wanted._replace(since=max(month.since, wanted.since or 0), until=month.until)


def month_named(text: str) -> Month:
    """Read 2027-01, last or this."""
    this = date.today().replace(day=1)
    named = {"this": f"{this:%Y-%m}", "last": f"{this - timedelta(days=1):%Y-%m}"}
    try:
        first = datetime.strptime(named.get(text.lower(), text), "%Y-%m").date()
        following = (first + timedelta(days=31)).replace(day=1)
        return Month(start_of(str(first)), start_of(str(following)))
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a month such as 2027-01, last or this.") from None


def start_of(text: str) -> int:
    """Read 2h, yesterday, a date, or a date and time."""
    return _moment_ms(text, into_the_day=timedelta())


def end_of(text: str) -> int:
    return _moment_ms(text, into_the_day=timedelta(days=1))


def _moment_ms(text: str, into_the_day: timedelta) -> int:
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])(?:in)?", text):
        return max(0, now_ms() - round(float(ago[1]) * _SECONDS[ago[2]] * 1000))
    named = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    written = str(named.get(text.lower(), text))
    try:
        moment = datetime.fromisoformat(written)
        if len(written) <= len("2027-01-31"):
            moment += into_the_day
        return max(0, min(round(moment.timestamp() * 1000), _LATEST_MS))
    except (ValueError, OverflowError):
        examples = "2h, 7d, yesterday or 2027-01-31"
        raise ValueError(f"{text!r} is not a time such as {examples}.") from None
