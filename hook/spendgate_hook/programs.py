"""What well-known programs do with their arguments, and so what a command line may run."""

from __future__ import annotations

import re

from spendgate_hook.shell import Command, Script


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Neither run their arguments nor write to them.
READERS = _names(
    "echo printf cat less more head tail grep egrep fgrep rg ag ls stat file wc diff cmp jq test"
    " [ [[ cd pushd which type whereis man tldr du df realpath readlink dirname basename sha256sum"
    " md5sum bat printenv cut tr nl tree git gh for case"
)
# Do not run their arguments. Any other program might: there is no end to wrappers.
_INERT = READERS | _names("mkdir touch rm mv cp ln tee sed awk sort chmod")
_SHELLS = _names("sh bash zsh dash ksh fish ash source .")
_RUN_STRINGS = _SHELLS | _names(
    "eval env watch ssh su sudo script tmux screen parallel trap alias flock concurrently"
    " nix-shell hyperfine"
)
_PACKAGE_RUNNERS = _names("npx npm pnpm yarn")  # run a string only after one of the next
_STRING_FLAGS = ("-c", "--call", "exec")
_PLACE_FLAGS = _names("--directory --project --filter --prefix --cwd --dir --workspace --name -C")
_OWN_PLACE_FLAGS = {"npm": ["-w"], "pnpm": ["-F"], "yarn": ["workspace"], "docker": ["-p"]}
_REPEATERS = _names("for while until select function xargs parallel watch find retry entr")
_KEYWORDS = _names("! { } if then elif else do while until time")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php|awk|uv")


def program(word: str) -> str:
    """Reduce /usr/bin/sume, sume@latest and @sume/cli to sume."""
    if scoped := re.match(r"@([a-z]+?)(?:labs|-\w+)?/cli\b", word):
        return scoped[1]
    if inside := re.search(r"node_modules/([\w-]+)/", word):
        return inside[1]
    name = word.removeprefix("npm:").rpartition("/")[2].partition("@")[0].lower()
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
        flag = command.words[at - 1] if at > first else ""
        if flag in _PLACE_FLAGS or flag in _OWN_PLACE_FLAGS.get(command.words[first], ()):
            continue  # a folder or project that happens to share a program's name
        found.append(at)
        is_value = flag.startswith("-")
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
        flags = ("-c", "-e", "-p", "-r", "--eval", "eval")
        words = command.words
        code = [word for at, word in enumerate(words) if words[at - 1] in flags or "(" in word]
        return "\n".join(code + command.feed)
    return ""


def unfold(text: str, depth: int = 0) -> Script:
    """Read a command line together with the strings that it hands to other shells."""
    script = Script(text)
    commands = list(script.commands) if depth < 8 else []
    written = {program(path) for command in commands for path in command.writes}
    handed = [string for command in commands for string in _handed(command)]
    if any(_runs_other_text(command, written) for command in commands):
        handed += [
            string.replace("\\n", "\n") for command in commands for string in _echoed(command)
        ]
    elif any(word.startswith("$") for command in commands for word in own_words(command)[:1]):
        handed += [word for command in commands if not own_words(command) for word in command.words]
    for string in dict.fromkeys(handed):
        inner = unfold(re.sub(r"^[\w-]+=(?=\S+\s)", "", string), depth + 1)
        script.commands += inner.commands
        script.defines |= inner.defines
    return script


def _handed(command: Command) -> list[str]:
    names, words = _programs(command), command.words
    if names & _RUN_STRINGS:
        return _strings(command)
    if "git" in names:
        return [
            word for at, word in enumerate(words) if words[at - 1] in ("-x", "--exec", "foreach")
        ]
    called = [word for at, word in enumerate(words) if words[at - 1] in _STRING_FLAGS]
    return called if names & _PACKAGE_RUNNERS else []


def _strings(command: Command) -> list[str]:
    words = command.words
    quoted = [
        word for at, word in enumerate(words) if " " in word or words[at - 1] in ("-c", "-qc")
    ]
    return quoted + command.feed


def _echoed(command: Command) -> list[str]:
    if command.words[:1] == ["awk"]:
        return re.findall(r'"([^"]*)"', " ".join(command.words))
    if command.words[:1] == ["echo"]:
        return [" ".join(word for word in command.words[1:] if word not in ("-e", "-n"))]
    return [] if command.words[:1] in (["git"], ["gh"], ["grep"], ["rg"]) else _strings(command)


def _runs_other_text(command: Command, written: set[str]) -> bool:
    """Say whether it runs what a pipe, a variable or a file just written brings to it."""
    words, names = own_words(command), _programs(command)
    run = names if names & _SHELLS else {program(word) for word in words[:1]}
    if words[:1] == ["eval"] or run & written:
        return True
    last = words[-1] if words else ""
    reads_input = program(last) in _SHELLS - {"."} or last.startswith(("-", "/dev/stdin", "<("))
    return bool(names & _SHELLS) and reads_input


def repeats(script: Script) -> int | None:
    """Return the most times that any command may run, or None if that cannot be read."""
    times = 1
    for command in script.commands:
        words = own_words(command)
        is_list = words[:1] == ["for"] and words[2:3] == ["in"]
        if is_list and not re.search(r"[$`*?{[]", "".join(words[3:])):
            times *= max(1, len(words) - 3)
        elif script.defines or _REPEATERS & {*command.words[:2], *_programs(command)}:
            return None
    return times if times < 10**6 else None
