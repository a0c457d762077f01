"""Permission rules, which still hold when Claude Code runs no hooks."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from spendgate_hook.classify import in_tool_names, profile_of
from spendgate_hook.home import PERSONAL
from spendgate_hook.installation import Hook
from spendgate_hook.policy_schema import Policy
from spendgate_hook.servers import profile_at
from spendgate_hook.wiring import home_name


def ask_rules(policy: Policy, configured: Iterable[str]) -> list[str]:
    """Name each paid tool: a rule on a whole server would stop its free tools too."""
    rules = []
    for key, server in policy.servers.items():
        # `mcp_*_sume*` takes sume, sume-prod and plugin_kit_sume, but not resume.
        patterns = [
            f"mcp_*_{in_tool_names(name)}*" for name in dict.fromkeys((key, key.capitalize()))
        ]
        own = [name for name in configured if profile_of(name, policy) == key]
        for name in dict.fromkeys(f"mcp__{in_tool_names(name)}" for name in (*own, *server.names)):
            if not any(fnmatchcase(name, pattern) for pattern in patterns):
                patterns.append(name)
        rules += [f"{pattern}__{tool}" for pattern in patterns for tool in server.paid]
        rules += [f"Bash(curl *POST*{host}*)" for host in server.hosts]
    for command in (name for name, entry in policy.commands.items() if not entry.free):
        program, _, rest = command.partition(" ")
        forms = [command, f"npx {command}", *([f"{program} --* {rest}"] if rest else [])]
        rules += [f"Bash({form} *)" for form in forms]
    return rules


def deny_rules(hook: Hook) -> list[str]:
    """Keep Claude Code's own file tools out of the home."""
    if home_name(hook) == PERSONAL:
        return ["Edit(~/.spendgate/**)"]
    literal = re.sub(r"([][*?])", r"\\\1", hook.home.path)
    return [f"Edit(/{literal}/**)"]


def missed_servers(policy: Policy, configured: dict[str, set[str]]) -> list[tuple[str, str]]:
    """Return (name, profile) for servers whose URL is gated, under a name that is not."""
    return [
        (name, profile)
        for name, hosts in configured.items()
        if (profile := profile_at(hosts, policy)) and profile_of(name, policy) is None
    ]
