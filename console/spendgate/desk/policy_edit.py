"""Changing policy.toml for the user, with its comments kept."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from spendgate.desk.files import encode_like, rewrite
from spendgate_hook.core.money import PER_USD
from spendgate_hook.home import Home, read
from spendgate_hook.policy.compiler import compile_policy

DEFAULT = Path(__file__).with_name("default_policy.toml")


def write_default(home: Home) -> None:
    if not os.path.lexists(home.policy):
        topic = secrets.token_hex(12).encode()  # whoever knows an ntfy topic can read it
        home.write(home.policy, DEFAULT.read_bytes().replace(b"{topic}", topic))


def class_tool(home: Home, profile: str, tool: str, kind: str) -> None:
    with _table(home, "servers", profile) as server:
        other = server.get("paid" if kind == "free" else "free", [])
        if tool in other:
            other.remove(tool)
        _append(server, kind, tool)


def set_project(home: Home, name: str, limits: dict[str, int], paths: list[str]) -> None:
    """Add paths to a project and set its limits. What is not given stays."""
    with _table(home, "projects", name) as project:
        for path in paths:
            _append(project, "paths", path)
        for key, amount in limits.items():
            project[key] = amount / PER_USD if amount % PER_USD else amount // PER_USD


def _append(table: Any, key: str, value: str) -> None:
    if key not in table:
        table[key] = [value]
    elif value not in table[key]:
        table[key].append(value)


@contextmanager
def _table(home: Home, group: str, name: str) -> Iterator[Any]:
    with home.lock():
        write_default(home)
        source = read(home.policy) or b""
        compile_policy(source, home.policy)
        document: Any = tomlkit.parse(source.decode("utf-8-sig"))
        if group not in document:
            document[group] = tomlkit.table(is_super_table=True)
        if name not in document[group]:
            document[group][name] = {}
        yield document[group][name]
        changed = encode_like(tomlkit.dumps(document), source)
        compile_policy(changed, home.policy)
        rewrite(Path(home.policy), changed, 0o600)
