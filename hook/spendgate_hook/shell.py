"""Finding the simple commands in a piece of shell, without running any of it.

shlex knows nothing of substitutions or here-documents, and a grammar library takes longer to
import than a verdict may take. This reader accepts any text: what the shell would refuse is
read as far as it goes.
"""

from __future__ import annotations

import re

from spendgate_hook.record import Record

_GAP = re.compile(r"(?:[ \t\r]|\\\n)+|#[^\n]*")
_REDIRECT = re.compile(r"(?:\d*|&)(<<<|<<-?|>>|[<>]&|>\||<>|[<>])(?!\()[ \t]*")
_PIECE = re.compile(r"""[^ \t\r\n;&|<>()'"\\$`]+|'([^']*)'?|\$'((?:[^'\\]|\\.)*)'?|\\(.?)""", re.S)
_QUOTED_PIECE = re.compile(r"""[^"\\$`]+|\\([\\"$`\n])|\\""")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.S)


class Command(Record):
    words: list[str]  # without quotes; expansions stay as written
    writes: list[str]  # targets of redirections
    feed: list[str]  # here-documents and here-strings


class Script:
    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.expands = False  # some word is only known when it runs
        self.defines = False  # a function, which may be called any number of times
        self._text = text
        self._at = 0
        self._documents: list[tuple[Command, str, bool]] = []
        self._read_list(nested=False)
        self.commands = [c for c in self.commands if c.words or c.writes]

    def _read_list(self, nested: bool) -> None:
        command = self._begin()
        while self._at < len(self._text):
            char = self._text[self._at]
            if self._take(_GAP):
                continue
            if redirect := self._take(_REDIRECT):
                self._read_redirect(command, redirect[1])
            elif char in ";&|()\n":
                self._at += 1
                if char == ")" and nested:
                    return
                if char == "(":
                    self.defines |= bool(command.words) and self._text.startswith(")", self._at)
                    self._read_list(nested=True)
                if char == "\n":
                    self._read_documents()
                command = self._begin()
            else:
                command.words.append(self._read_word())

    def _begin(self) -> Command:
        self.commands.append(Command(words=[], writes=[], feed=[]))
        return self.commands[-1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _read_redirect(self, command: Command, operator: str) -> None:
        start = self._at
        target = self._read_word()
        if operator == "<<<":
            command.feed.append(target)
        elif operator.startswith("<<"):
            self._documents.append((command, target, self._text[start : self._at] == target))
        elif operator == "<":
            command.feed.append("")  # some file
        elif ">" in operator and not re.fullmatch(r"\d+|-|/dev/null", target):
            command.writes.append(target)

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for command, mark, expands in documents:
            end = re.compile(rf"^\t*{re.escape(mark)}$", re.M).search(self._text, self._at)
            if end is None:  # perhaps a shift in arithmetic: what follows may well run
                continue
            command.feed.append(self._text[self._at : end.start()])
            while expands and self._at < end.start():
                self._read_quoted(end.start())
            self._at = end.end()

    def _read_word(self) -> str:
        parts = []
        while self._at < len(self._text):
            if piece := self._take(_PIECE):
                if piece[0] != "\\\n":
                    parts.append(piece[piece.lastindex or 0])
                self.expands |= piece[2] is not None
            elif self._text.startswith(('"', '$"'), self._at):
                self._at = self._text.index('"', self._at) + 1
                parts.append(self._read_quoted(len(self._text)))
            elif self._text.startswith(("$", "`", "<(", ">("), self._at):
                parts.append(self._read_expansion())
            else:
                break
        return "".join(parts)

    def _read_quoted(self, end: int) -> str:
        parts = []
        while self._at < end and self._text[self._at] != '"':
            piece = _QUOTED_PIECE.match(self._text, self._at, end)
            if piece:
                self._at = piece.end()
            parts.append(piece[piece.lastindex or 0] if piece else self._read_expansion())
        self._at += 1
        return "".join(parts)

    def _read_expansion(self) -> str:
        start = self._at
        self.expands = True
        if ticks := self._take(_BACKTICKS):
            self.commands += Script(ticks[1].replace("\\`", "`")).commands
        elif self._text.startswith("(", start + 1):
            self._at += 2
            self._read_list(nested=True)
        else:
            self._at += 1
        return self._text[start : self._at]
