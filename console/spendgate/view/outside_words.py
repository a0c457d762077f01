"""What someone outside may read of a call: its model and what it made, and nothing of ours."""

import os
import re
from collections.abc import Iterable

from spendgate.desk.operator import operator
from spendgate.view.arguments import leaves
from spendgate.view.describe import final_arguments
from spendgate.view.text import fit
from spendgate_hook.core.call import Call, short

_GAP = "…"
_LONGEST = 240  # characters of a description
_MOST_READ = 2000
_TEXTS = ("prompt", "promptText", "transcript", "script", "text", "input")
# Of a command only a prompt is shown, and only one that the shell would leave as it is.
_PROMPT_IN_COMMAND = r"""(?<!\w)(?:--)?prompt[= ]+(?:"([^"$`\\]+)"|'([^']+)')"""
_PRIVATE = re.compile(
    r"""
      (["'`])(?:~|\.{0,2}/|[a-z]:\\)[^"'`]*\1           # a path in quotes, which may have spaces
    | \b[a-z][a-z0-9+]*://\S+                           # an address
    | (?<![\w/])(?:~\w*|\.{1,2}|\$\w+)?/[^\s/]\S*       # a path from the top, from home or here,
      (?:(?:\ [^\s/]+){0,2}\ [^\s/]+/\S+)*              #   and what follows any spaces in it
    | (?<!\S)\S*\\\S+                                   # the same on Windows
    | (?<!\S)\S+/\S*\.[a-z][a-z0-9]{1,4}\b              # a file in a folder
    | (?<!\S)\S+@\S+                                    # a person at a host
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b   # ids
    | \b(?=[a-f]*\d)[0-9a-f]{16,}\b
    | \b(?:job|asset|file|req|toolu)_\w+
    | \[masked\] | \[\d+\ bytes,\ sha256\ \w+\]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NESTED_FOLDERS = re.compile(r"(?<!\S)[^\s/]*[^\W\d][^\s/]*/[^\s/]+/\S+")  # a model may be so named


class Censor:
    """Takes paths, ids, and the names of this machine and its people out of an agent's text."""

    def __init__(self, calls: Iterable[Call]) -> None:
        people = {operator()}
        folders = {os.path.expanduser("~")}
        for call in calls:
            people |= {who for who in (call.decided_by, call.entered_by) if who and "@" in who}
            folders |= {call.project, call.root or ""}
        names = {name for person in people for name in person.split("@")}
        names |= {name.partition(".")[0] for name in names if not name[:1].isdigit()}
        names |= {n for path in folders for n in re.findall(r"^/(?:home|Users)/([^/]+)", path)}
        self._folders = re.compile(rf"(?<![\w/])(?:{_any_of(folders - {'/'})})\S*")
        self._names = re.compile(rf"(?<![^\W_])(?:{_any_of(names)})(?![^\W_])", re.IGNORECASE)

    def clean(self, text: str) -> str:
        text = self._folders.sub(_GAP, " ".join(text[:_MOST_READ].split()))
        return self._names.sub(_GAP, _PRIVATE.sub(_GAP, text))

    def model(self, call: Call) -> str:
        without_version = re.sub(r":[0-9a-f]{16,}$", "", call.model or "")
        return self.clean(_without_ids(without_version, call))

    def description(self, call: Call) -> str:
        text = _NESTED_FOLDERS.sub(_GAP, self.clean(_without_ids(_prompt(call), call)))
        if not text.strip(f"{_GAP} "):
            text = self.clean(_kind_of_work(call))
        text = fit(text, _LONGEST)
        if call.units > 1:
            text += f" (batch of {call.units:,})"
        return text


def _any_of(texts: set[str]) -> str:
    longest_first = sorted(filter(None, texts), key=len, reverse=True)
    return "|".join(map(re.escape, longest_first)) or "(?!)"


def _without_ids(text: str, call: Call) -> str:
    ids = (call.id, call.session_id, call.job, call.agent_id, call.loop)
    for known in (*ids, short(call.id), short(call.session_id)):
        if known and known in text:
            text = re.sub(rf"(?<!\w){re.escape(known)}(?!\w)", _GAP, text)
    return text


def _is_command(call: Call) -> bool:
    return not call.tool_ref and not call.is_request


def _prompt(call: Call) -> str:
    arguments = final_arguments(call)
    if _is_command(call):
        found = re.search(_PROMPT_IN_COMMAND, str(arguments.get("command")))
        return (found[1] or found[2]) if found else ""
    texts: dict[object, str] = {}
    for path, value in leaves(arguments):
        if path and isinstance(value, str):
            texts.setdefault(path[-1], value)
    return next((texts[name] for name in _TEXTS if name in texts), "")


def _kind_of_work(call: Call) -> str:
    """A command's label may be a script's name, so it is not used."""
    if call.tool_ref:
        return call.label.replace("_", " ").replace("-", " ").capitalize()
    return "Generation job"
