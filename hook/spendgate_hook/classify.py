"""Telling calls that may spend from all the others."""

from __future__ import annotations

import re

from spendgate_hook.charge import Charge
from spendgate_hook.errors import nearest
from spendgate_hook.event import SHELL_TOOLS, Event
from spendgate_hook.money import MOST, micros, read_amount
from spendgate_hook.record import Json
from spendgate_hook.values import compact, dig, without

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from spendgate_hook.charge import Doubt
    from spendgate_hook.policy_schema import Policy, Server, Tool

Place = tuple[str, str]  # a tool's profile and its short name


def classify(
    tool: str, arguments: Json, policy: Policy, place: Place | None = None
) -> Charge | None:
    """Return what the call may cost, or None if it is free or none of our business."""
    if tool in SHELL_TOOLS:
        hosts = [host for profile in policy.servers.values() for host in profile.hosts]
        programs = [name.split()[0] for name in policy.commands]
        if not mentions(str(arguments.get("command", "")), programs + hosts):
            return None
        from spendgate_hook.paid_commands import classify_command

        return classify_command(arguments, policy)
    place = place or split_tool(tool, policy)
    if place is None or place[0] not in policy.servers:
        return None
    profile = policy.servers[place[0]]
    return None if place[1] in profile.free else _charge(*place, profile, arguments)


def locate(event: Event, policy: Policy) -> Place | None:
    """Find a tool's profile by its server's name or, if the tool sounds familiar, by its URL."""
    if place := split_tool(event.tool, policy, event.server):
        return place
    prefix, _, short = event.tool.rpartition("__")
    if not any(short in server.paid or short in server.free for server in policy.servers.values()):
        return None
    from spendgate_hook.servers import configured_servers, profile_at

    for name, hosts in configured_servers(event.project).items():
        if prefix == f"mcp__{in_tool_names(name)}" and (profile := profile_at(hosts, policy)):
            return profile, short
    return None


def correction(tool: str, policy: Policy) -> str | None:
    """Return the nearest paid tool or command, if the name is not one itself."""
    paid = [*policy.commands, *(name for server in policy.servers.values() for name in server.paid)]
    return None if tool.rpartition("__")[2] in paid else nearest(tool, paid)


def mentions(command: str, words: Iterable[str]) -> bool:
    """A cheap first look, so that ordinary commands are never parsed."""
    bare = command.replace("\\\n", "").translate(dict.fromkeys(b"'\"\\")).lower()
    return any(word.rpartition("/")[2].lower() in bare for word in words)


def split_tool(tool: str, policy: Policy, server: str = "") -> Place | None:
    """Find a tool's profile by its server's name."""
    if not tool.startswith("mcp__"):
        return None
    if server and tool.startswith(prefix := f"mcp__{in_tool_names(server)}__"):
        splits = [(server, tool.removeprefix(prefix))]
    else:  # a server's name may itself hold a double underscore
        parts = tool.split("__")[1:]
        splits = [("__".join(parts[:at]), "__".join(parts[at:])) for at in range(1, len(parts))]
    for name, short in splits:
        if profile := profile_of(name, policy):
            return profile, short
    return None


def in_tool_names(server: str) -> str:
    """Spell a server's name as Claude Code does inside tool names."""
    return "".join(c if (c.isascii() and c.isalnum()) or c == "-" else "_" for c in server)


def profile_of(server: str, policy: Policy) -> str | None:
    """Match whole words of the name, so that sume-prod is Sume and resume is not."""
    words = _words(server)
    runs = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(max(0, j - 12), j)}
    matches = [
        (len(name), key)
        for key, profile in policy.servers.items()
        for name in (key, *profile.names)
        if "".join(_words(name)) in runs or in_tool_names(name) == in_tool_names(server)
    ]
    return max(matches)[1] if matches else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", name)]


def _charge(name: str, label: str, profile: Server, arguments: Json) -> Charge:
    sent_cap, key = dig(arguments, profile.cap), dig(arguments, profile.key)
    cap = None if isinstance(sent_cap, str) else read_amount(sent_cap) or None
    charge = Charge(
        profile=name,
        label=label,
        work=without(without(without(arguments, profile.cap), profile.key), profile.preview),
        key=None if key is None else compact(key)[:300],
        cap=cap,
    )
    if label not in profile.paid:
        return charge.but(reserved=cap, doubt="tool")

    if profile.preview and (profile.preview_tools is None or label in profile.preview_tools):
        if dig(arguments, profile.preview) is True:
            return charge.but(preview=True)
        charge = charge.but(can_preview=f"{profile.preview}: true")

    tool = profile.tools.get(label)
    count = _count(tool, arguments)
    missing = []
    for path in [*profile.required, *(tool.required if tool else [])]:
        value = dig(arguments, path)
        if path == profile.cap and cap is None:
            missing.append(f"{path} (the most it may cost in dollars, as a number above 0)")
        elif tool and path == tool.count and count is None:
            missing.append(f"{path} (the most paid calls it may make, a whole number from 1)")
        elif path == profile.key and not (isinstance(value, str) and value.strip()):
            missing.append(f"{path} (a unique string; keep the same one when you retry)")
        elif value in (None, ""):
            missing.append(path)

    price = tool.price_usd if tool and tool.price_usd is not None else profile.price_usd
    each = cap if price is None else max(micros(price), cap or 0)
    units = count or (tool.max_count if tool else 1)
    doubt: Doubt | None = "count" if count is None else "cost" if each is None else None
    reserved = None if each is None else min(each * units, MOST)
    return charge.but(missing=tuple(missing), units=units, reserved=reserved, doubt=doubt)


def _count(tool: Tool | None, arguments: Json) -> int | None:
    """Return how many paid calls this one makes, or None if that cannot be read."""
    if tool and tool.count_list:
        items = dig(arguments, tool.count_list)
        return len(items) if isinstance(items, list) and items else None
    number = dig(arguments, tool.count) if tool and tool.count else 1
    return min(number, 10**9) if type(number) is int and number > 0 else None
