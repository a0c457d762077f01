"""Where Claude Code keeps its settings."""

import os
import sys
from pathlib import Path

from spendgate_hook.home import MARKER, Home
from spendgate_hook.values import dig, peek
from spendgate_hook.wiring import our_entries

SCOPES = ("managed", "local", "project", "user")  # strongest first
MANAGED = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def _config_folder() -> Path | None:
    folder = os.environ.get("CLAUDE_CONFIG_DIR")
    return Path(folder).expanduser().absolute() if folder else None


def settings_path(scope: str) -> Path:
    return {
        "user": (_config_folder() or Path.home() / ".claude") / "settings.json",
        "project": Path.cwd() / ".claude/settings.json",
        "local": Path.cwd() / ".claude/settings.local.json",
        "managed": MANAGED / "managed-settings.json",
    }[scope]


def settings_paths() -> dict[str, Path]:
    paths = {scope: settings_path(scope) for scope in SCOPES}
    if os.path.realpath(paths["project"]) == os.path.realpath(paths["user"]):
        del paths["project"]  # as it is in the user's home folder
    return paths


def installed_scopes() -> list[str]:
    return [scope for scope, path in settings_paths().items() if our_entries(peek(path))]


def _markers() -> list[str]:
    found = (dig(peek(path), f"env.{MARKER}") for path in settings_paths().values())
    return [marker for marker in found if marker and isinstance(marker, str)]


def other_home(home: Home) -> str | None:
    """Return the home that the installed hook uses, if that is not this one."""
    homes = [os.path.realpath(Home.named(marker).path) for marker in _markers()]
    return homes[0] if homes and os.path.realpath(home.path) not in homes else None


def is_new(home: Home) -> bool:
    """Tell a home that was never set up from one that has lost its ledger, or is gone."""
    was_set_up = os.path.lexists(home.ledger) or os.path.exists(home.had_ledger)
    return not was_set_up and home.path not in _markers()
