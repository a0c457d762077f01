"""The places from which Claude Code takes MCP servers. Each gives definitions by name."""

from __future__ import annotations

import json
import os
import re

from spendgate_hook.core.record import Json
from spendgate_hook.core.values import dig
from spendgate_hook.home import read, read_json_or_none
from spendgate_hook.hosts.claude import paths as claude_paths
from spendgate_hook.hosts.claude.paths import (
    config_folder,
    listed,
    state_file,
)
from spendgate_hook.hosts.claude.process import client_words, flag_values
from spendgate_hook.policy.repositories import main_checkout, upwards


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _servers(holder: object) -> Json:
    return _table(dig(holder, "mcpServers"))


def _merged(tables: list[Json]) -> Json:
    """The first table that has a name wins."""
    return {name: value for table in reversed(tables) for name, value in table.items()}


def _user(_project: str) -> Json:
    return _servers(read_json_or_none(state_file()))


def _local(project: str) -> Json:
    """These are filed under the repository's root, or outside one under the folder itself."""
    projects = _table(dig(read_json_or_none(state_file()), "projects"))
    folders = (os.path.abspath(project), os.path.realpath(project), main_checkout(project))
    return _merged([_servers(projects.get(folder or "")) for folder in folders])


def _project(project: str) -> Json:
    return _merged(
        [_servers(read_json_or_none(f"{folder}/.mcp.json")) for folder in upwards(project)]
    )


def _managed(_project: str) -> Json:
    settings = [read_json_or_none(path) for path in reversed(claude_paths.managed_settings())]
    settings.append(read_json_or_none(f"{config_folder()}/remote-settings.json"))
    tables = [_table(dig(holder, "managedMcpServers")) for holder in settings]
    return _merged(
        [_servers(read_json_or_none(f"{claude_paths.MANAGED}/managed-mcp.json")), *tables]
    )


def _command_line(project: str) -> Json:
    """--mcp-config takes files, or JSON itself."""
    tables = []
    for value in flag_values(client_words(), "--mcp-config"):
        try:
            tables.append(_servers(json.loads(value)))
        except ValueError:
            tables.append(_servers(read_json_or_none(os.path.join(project, value))))
    return _merged(tables[::-1])


def _plugins(project: str) -> Json:
    found: Json = {}
    for plugin, folder in _plugin_folders(project):
        manifest = read_json_or_none(f"{folder}/.claude-plugin/plugin.json")
        declared = dig(manifest, "mcpServers")
        for item in [".mcp.json", *(declared if isinstance(declared, list) else [declared])]:
            holder = (
                read_json_or_none(os.path.join(folder, item)) if isinstance(item, str) else item
            )
            for name, definition in (_servers(holder) or _table(holder)).items():
                for owner in {plugin, dig(manifest, "name") or plugin}:
                    found[f"plugin:{owner}:{name}"] = definition
    return found


def _plugin_folders(project: str) -> list[tuple[str, str]]:
    """Return each plugin's name and folder."""
    store = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{config_folder()}/plugins"
    folders = []
    for key, installs in _table(
        dig(read_json_or_none(f"{store}/installed_plugins.json"), "plugins")
    ).items():
        for install in installs if isinstance(installs, list) else [installs]:
            folders.append((key.partition("@")[0], str(dig(install, "installPath"))))
    for value in flag_values(client_words(), "--plugin-dir"):
        folder = os.path.abspath(os.path.join(project, value))
        folders.append((os.path.basename(folder), folder))
    return folders


def _agents(project: str) -> Json:
    """A subagent's file may define servers in its front matter, which is YAML."""
    folders = [*(f"{folder}/.claude" for folder in upwards(project)), config_folder()]
    tables = []
    for folder in folders:
        for name in listed(f"{folder}/agents"):
            text = read(f"{folder}/agents/{name}") if name.endswith(".md") else None
            if text and b"mcpServers" in text:
                tables.append(_front_matter_servers(text.decode("utf-8-sig", "replace")))
    return _merged(tables)


def _front_matter_servers(text: str) -> Json:
    import yaml

    try:
        declared = dig(yaml.safe_load(re.split(r"(?m)^---\s*$", text)[1]), "mcpServers")
    except (IndexError, yaml.YAMLError):
        return {}
    return _merged(
        [_table(item) for item in (declared if isinstance(declared, list) else [declared])]
    )


# By the names that a hook event gives them, strongest first.
SOURCES = {
    "enterprise": _managed,
    "managed": _managed,
    "dynamic": _command_line,
    "local": _local,
    "project": _project,
    "user": _user,
    "plugin": _plugins,
    "agent": _agents,
}


def configured_servers(project: str, source: str = "") -> Json:
    """Return the definitions that a session started in the folder uses, by the server's name.

    `source` is where Claude Code says that a server came from. Older clients do not say.
    """
    if source in ("claudeai", "sdk"):  # their definitions are on no disk
        return {}
    if source in SOURCES:
        return SOURCES[source](project)
    return _merged([read_source(project) for read_source in SOURCES.values()])
