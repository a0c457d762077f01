"""Commands that send work straight to a gated server's API."""

from __future__ import annotations

import re
from itertools import pairwise

from spendgate_hook.shell import Command

_CURL_SENDS = (
    r"(-[a-zA-Z]*X|--request=?|--method=?)?(?i:POST|PUT)|-X\$.*|-K|--config|\$\{?@.*"
    r"|-[sSLfkiv]*[dFT].*|--(data|json|form|post-|body-|upload-).*"
)
_HTTPIE_SENDS = r"(?i:POST|PUT)|[\w.\[\]]+:?[=@](?!=).*"
_CODE_SENDS = r"(?i)\bpost\b|\bdata=|\b(urlopen|Request)\([^)]*,"
CLIENTS = ("curl", "wget", "http", "https", "xh")


def command_posts(name: str, command: Command, line: str, host: str) -> bool:
    """Say whether an HTTP client sends data to the host. `line` may hold its URL's variables."""
    words = command.words
    if name in ("curl", "wget"):
        computed = any(a == "-X" and b.startswith("$") for a, b in pairwise(words))
        sends = computed or any(re.fullmatch(_CURL_SENDS, word, re.S) for word in words)
        sends = sends and not {"-G", "--get"} & set(words)
    else:
        is_fed = bool(command.feed or re.search(rf"\|\s*{name}\s", line))
        sends = is_fed or any(re.fullmatch(_HTTPIE_SENDS, w, re.S) for w in words)
    if not sends:
        return False
    url = rf"(?i)(--url=)?(https?://)?([^/\s]*@)?{re.escape(host)}\b"
    if any(re.match(url, word) for word in words):
        return True
    if any(re.match(r"https?://[^/$`]+(/|$)", word) for word in words):
        return False  # it plainly goes somewhere else
    variables = [word for word in words if re.match(r"(https?://)?[$`]", word)]
    service = re.escape(host.split(".")[-2:][0].upper())
    named = any(
        re.match(rf"[^/]*(?<![A-Z]){service}_\w*(URL|HOST|BASE|API\b)", v) for v in variables
    )
    return named or host.lower() in line.lower()


def code_posts(code: str, host: str) -> bool:
    return host.lower() in code.lower() and bool(re.search(_CODE_SENDS, code))
