"""Recognising a gated server by its URL, whatever it is called."""

from __future__ import annotations

import os
import re

from spendgate_hook.values import dig, peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy_schema import Policy


def configured_servers(project: str) -> dict[str, set[str]]:
    """Map the MCP servers that Claude Code knows to the hosts in their URLs or command lines."""
    state = peek(os.path.expanduser(f"{os.environ.get('CLAUDE_CONFIG_DIR') or '~'}/.claude.json"))
    projects = dig(state, "projects")
    holders = [state, peek(os.path.join(project, ".mcp.json"))]
    holders += projects.values() if isinstance(projects, dict) else ()
    found: dict[str, set[str]] = {}
    for holder in holders:
        servers = dig(holder, "mcpServers")
        for name, server in servers.items() if isinstance(servers, dict) else ():
            text = f"{dig(server, 'url')} {dig(server, 'args')}".lower()
            found.setdefault(name, set()).update(re.findall(r"://(?:[^/@\s]*@)?([\w.-]+)", text))
    return found


def profile_at(hosts: set[str], policy: Policy) -> str | None:
    return next((key for key, server in policy.servers.items() if hosts & set(server.hosts)), None)
