"""Where Claude Code keeps its settings, and which servers it has been given."""

import json
import os
import re
import sys
from pathlib import Path

from spendgate_hook.home import read
from spendgate_hook.values import dig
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


def peek(path: Path) -> object:
    """Read a JSON file that may be missing or broken; the doctor reports on those."""
    try:
        return json.loads(read(str(path)) or b"")
    except (OSError, ValueError):
        return None


def installed_scopes() -> list[str]:
    return [scope for scope, path in settings_paths().items() if our_entries(peek(path))]


def configured_servers() -> dict[str, set[str]]:
    """Map each configured MCP server to the hosts in its URL or its command line."""
    state = peek((_config_folder() or Path.home()) / ".claude.json")
    projects = dig(state, "projects")
    holders = [state, peek(Path(".mcp.json")), peek(MANAGED / "managed-mcp.json")]
    for folder, project in projects.items() if isinstance(projects, dict) else ():
        holders += [project, peek(Path(folder, ".mcp.json"))]
    found: dict[str, set[str]] = {}
    for holder in holders:
        servers = dig(holder, "mcpServers")
        for name, server in servers.items() if isinstance(servers, dict) else ():
            text = f"{dig(server, 'url')} {dig(server, 'args')}".lower()
            found.setdefault(name, set()).update(
                re.findall(r"https?://(?:[^/@\s]*@)?([\w.-]+)", text)
            )
    return found
