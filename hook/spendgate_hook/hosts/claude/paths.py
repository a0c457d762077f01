"""Where Claude Code keeps its configuration."""

from __future__ import annotations

import os
import sys

from spendgate_hook.home import read

MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def state_file() -> str:
    return os.path.expanduser(f"{os.environ.get('CLAUDE_CONFIG_DIR') or '~'}/.claude.json")


def managed_settings() -> list[str]:
    """Return the managed file and its drop-ins, each overriding those before it."""
    drop_ins = f"{MANAGED}/managed-settings.d"
    names = [name for name in listed(drop_ins) if name.endswith(".json") and name[0] != "."]
    return [f"{MANAGED}/managed-settings.json", *(f"{drop_ins}/{name}" for name in names)]


def listed(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def upwards(folder: str) -> list[str]:
    """Return a folder and all that hold it, nearest first."""
    folders = [os.path.abspath(folder)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def main_checkout(folder: str) -> str | None:
    """Return the root of the folder's repository. For a worktree, that of its main checkout."""
    for root in upwards(folder):
        mark = f"{root}/.git"
        if os.path.isdir(mark):
            return root
        if os.path.isfile(mark):
            git_folder = os.fsdecode(read(mark) or b"").removeprefix("gitdir:").strip()
            main, is_worktree, _ = os.path.join(root, git_folder).rpartition("/.git/worktrees/")
            return os.path.abspath(main) if is_worktree else root
    return None


def root_of(folder: str) -> str | None:
    """Return one spelling for a start folder's repository, or for the folder if it is in none."""
    if not folder.startswith("/"):
        return None
    real = os.path.realpath(folder)
    checkout = main_checkout(real)
    if checkout is None or checkout == os.path.realpath(os.path.expanduser("~")):
        return real  # a home folder that is kept in git is no project
    return os.path.realpath(checkout)
