"""Whose request it is. A command's proxy address names its route, session and shell."""

import hmac
import os
import re
import socket
import sys
from base64 import b64decode
from typing import NamedTuple

from spendgate_hook.core.call import ID_LENGTH
from spendgate_hook.core.values import digest
from spendgate_hook.home import read

_NAME = re.compile(r"(\w+)\.([\w-]+)\.(\d{1,9})-(\d*)", re.ASCII)


class Login(NamedTuple):
    route: str
    session_id: str
    shell_pid: int
    nonce: str  # since process ids come round again

    @property
    def name(self) -> str:
        return f"{self.route}.{self.session_id}.{self.shell_pid}-{self.nonce}"

    @property
    def loop(self) -> str:
        return digest(self.name)[:ID_LENGTH]


def read_login(name: str, password: str, token: str) -> Login | None:
    found = _NAME.fullmatch(name)
    if found is None or not hmac.compare_digest(password.encode(), token.encode()):
        return None
    return Login(found[1], found[2], int(found[3]), found[4])


def read_basic_login(authorization: bytes, token: str) -> Login | None:
    try:
        name, _, password = b64decode(authorization.partition(b" ")[2]).decode().partition(":")
    except ValueError:
        return None
    return read_login(name, password, token)


def is_own_browser(user_agent: bytes, client: tuple[str, int], our_port: int) -> bool:
    """Chromium takes its proxy from the environment, but never the password.

    Linux says which user owns a connection, which serves in its place.
    """
    if not user_agent.startswith(b"Mozilla/"):
        return False
    address = int.from_bytes(socket.inet_aton(client[0]), sys.byteorder)
    ends = f"{address:08X}:{client[1]:04X} {address:08X}:{our_port:04X} 01 "  # 01: established
    lines = (read("/proc/net/tcp") or b"").decode().splitlines()
    owners = [line.split()[7] for line in lines if ends in line]
    return owners == [str(os.getuid())]
