"""Where Claude Code keeps its configuration."""

from __future__ import annotations

import os
import sys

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
