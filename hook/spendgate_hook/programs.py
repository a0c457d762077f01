"""What well-known programs do with their arguments, and so what a command line may run."""

from __future__ import annotations

import re

from spendgate_hook.shell import Command, Script


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Neither run their arguments nor write to them.
READERS = _names(
    "echo printf cat less more head tail grep egrep fgrep rg ag ls stat file wc diff cmp jq test"
    " [ [[ cd pushd which type whereis man du df realpath readlink dirname basename sha256sum"
    " md5sum cut tr nl tree git gh for case"
)
# Do not run their arguments. Any other program might: there is no end to wrappers.
_INERT = READERS | _names("mkdir touch rm mv cp ln tee sed awk sort chmod")
_SHELLS = _names("sh bash zsh dash ksh fish ash source .")
_RUN_STRINGS = _SHELLS | _names(
    "eval env npx npm pnpm watch ssh su script tmux screen parallel trap alias flock concurrently"
)
_REPEATERS = _names("for while until select function xargs parallel watch find retry entr")
_KEYWORDS = _names("! { } if then elif else do while until time")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php")


def program(word: str) -> str:
    """Reduce /usr/bin/sume, sume@latest and @sume/cli to sume."""
    if scoped := re.match(r"@([a-z]+?)(?:labs|-\w+)?/cli\b", word):
        return scoped[1]
    name = word.rpartition("/")[2].partition("@")[0].lower()
    return re.sub(r"\.(?:exe|cmd|[mc]?js)$", "", name)


def own_words(command: Command) -> list[str]:
    """Drop leading keywords and variable assignments."""
    for at, word in enumerate(command.words):
        if word not in _KEYWORDS and not re.match(r"\w+=", word):
            return command.words[at:]
    return []


def starts(command: Command) -> list[int]:
    """Return the positions of the words that may be run as a program."""
    first = len(command.words) - len(own_words(command))
    found = []
    for at in range(first, len(command.words)):
        found.append(at)
        is_value = at > first and command.words[at - 1].startswith("-")
        if program(command.words[at]) in _INERT and not is_value and not _is_find(command, first):
            break
    return found


def _is_find(command: Command, first: int) -> bool:
    return program(command.words[first]) == "find"


def _programs(command: Command) -> set[str]:
    return {program(command.words[at]) for at in starts(command)}


def inline_code(command: Command) -> str:
    """Return the text handed to an interpreter such as python, if one is run."""
    if any(_INTERPRETER.fullmatch(name) for name in _programs(command)):
        return "\n".join([word for word in command.words if "(" in word] + command.feed)
    return ""


def unfold(text: str, depth: int = 0) -> Script:
    """Read a command line together with the strings that it hands to other shells."""
    script = Script(text)
    commands = list(script.commands) if depth < 8 else []
    handed: list[str] = []
    for command in commands:
        names = _programs(command)
        if names & _RUN_STRINGS:
            handed += [re.sub(r"^[\w-]+=(?=\S+\s)", "", word) for word in _strings(command)]
        if own_words(command)[:1] == ["eval"] or _reads_script(command, names):
            handed += [  # a pipe, a variable or a file just written may bring any text to it
                re.sub(r"^\w+=", "", string).replace("\\n", "\n")
                for other in commands
                if other is not command
                for string in _strings(other, echoed=True)
            ]
    for string in dict.fromkeys(handed):
        inner = unfold(string, depth + 1)
        script.commands += inner.commands
        script.defines |= inner.defines
    return script


def _strings(command: Command, echoed: bool = False) -> list[str]:
    if echoed and command.words[:1] == ["echo"]:
        return [" ".join(word for word in command.words[1:] if word not in ("-e", "-n"))]
    if echoed and command.words and program(command.words[0]) in ("git", "gh", "grep", "rg"):
        return []
    after_c = [word for flag, word in zip(command.words, command.words[1:]) if flag == "-c"]  # noqa: B905
    return [word for word in command.words if " " in word or word in after_c] + command.feed


def _reads_script(command: Command, names: set[str]) -> bool:
    runs_a_shell = names & (_SHELLS - {"."}) or own_words(command)[:1] == ["."]
    return bool(runs_a_shell) and not any(re.fullmatch(r"-\w*c", w) for w in command.words)


def repeats(script: Script) -> bool:
    return script.defines or any(
        _REPEATERS & {*command.words[:2], *_programs(command)} for command in script.commands
    )
