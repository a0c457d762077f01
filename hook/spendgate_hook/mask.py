"""Making arguments safe to keep: secrets masked, blobs replaced by size and digest."""

from __future__ import annotations

import re
from hashlib import sha256

from spendgate_hook.record import Json
from spendgate_hook.values import compact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MASK = "[masked]"
MAX_TEXT = 16_000  # characters in one string
MAX_BLOB = 1_000  # characters in one string without spaces, such as base64
MAX_VALUE = 64_000  # characters in one list or object

# Compiling a pattern costs more than a verdict's write, so plain searches for these come first.
_HINTS = ("key", "token", "secret", "pass", "auth", "cred", "cookie", "signature", "bearer", "pwd")
_PREFIXES = (
    "sk-",
    "sk_",
    "ghp_",
    "github_pat_",
    "xoxb-",
    "r8_",
    "hf_",
    "sume_live_",
    "eyJ",
    "AKIA",
)

_SECRET_NAME = r"""(?x)(?<![a-z])(
    (api|access|secret|private)?keys? | [a-z]*(tokens?|secrets?|passw(or)?d) | pass(phrase)? | pwd
    | auth(orization)? | credentials? | cookies? | signature | bearer
)(?![a-z])"""
_MUSIC = r"[A-G][#b]? ?(m|major|minor)?|\d+/\d+"  # keys and signatures that are no secrets
_NAMED = r"""(?xi)(?<![\w-])(
    --[\w-]+ ([ ]|\\\n)+ (?![ -])                          # --api-key VALUE
    | [\w-]+ (= | [ ]=[ ])                                 # api_key=VALUE
    | [\w-]+ \\?["']? : [ ]* \\? (?=["'])                  # "token": "VALUE"
    | [\w-]* ([-_i]key|token|-auth|password|secret) : [ ]* # X-Api-Key: VALUE
)"""
_VALUE = r"""(?:\$?"[^"]*"|\$?'[^']*'|[^\s"'&;|]+)"""
_ASSIGNMENT = rf"(?<![\w$?&-])([A-Z][A-Z0-9_]*=)(?!\[masked\]){_VALUE}"
_SIGNED = (
    r"(?i)(^|[&_-])(sig|signature|expires|policy|hmac|auth|credential|\w*(key|token|secret))[\w-]*="
)
_SCHEME = r"""(?xi)(
    authorization \\?["']? : \s* \\?["']? ((bearer|basic|key|token) \s+)?
    | bearer \s+ (?=\S{12}|\S*[\d_-])
) [^\s"'\\]+"""


def mask(arguments: Json, result_hosts: Sequence[str] = ()) -> Json:
    masked = _mask_object(arguments, result_hosts)
    return (
        masked
        if len(compact(masked)) <= 4 * MAX_VALUE
        else {"arguments": _stub(compact(arguments))}
    )


def _mask_object(table: Json, result_hosts: Sequence[str]) -> Json:
    masked: Json = {}
    for name, value in table.items():
        # In {"name": "X-Api-Key", "value": ...} it is a neighbour that says what the value is.
        labels = [table.get(other) for other in ("name", "header")] if name == "value" else [name]
        if "idempotency" in name and isinstance(value, str) and len(value) <= 255:
            kept: object = value
        elif any(_hides(label, value) for label in labels):
            kept = MASK
        elif name == "command" and isinstance(value, str) and "=" in value:
            kept = re.sub(_ASSIGNMENT, rf"\1{MASK}", mask_text(value, result_hosts))
        else:
            kept = _mask_value(value, result_hosts)
        masked[mask_text(name)] = kept
    return masked


def _mask_value(value: object, result_hosts: Sequence[str]) -> object:
    if isinstance(value, str):
        return mask_text(value, result_hosts)
    if isinstance(value, dict):
        masked: object = _mask_object(value, result_hosts)
    elif isinstance(value, list):  # as in ["--token", ...]
        masked = [
            MASK
            if isinstance(flag, str) and flag.startswith("--") and _hides(flag, item)
            else _mask_value(item, result_hosts)
            for flag, item in zip([None, *value], value, strict=False)
        ]
    else:
        return value
    return _stub(compact(value)) if len(compact(masked)) > MAX_VALUE else masked


def _hides(name: object, value: object) -> bool:
    if not isinstance(name, str) or not _is_secret(name) or value in (None, "", True, False):
        return False
    if isinstance(value, int | float):
        return "tokens" not in name.lower()  # max_tokens
    return not (isinstance(value, str) and re.fullmatch(_MUSIC, value))


def _is_secret(name: str) -> bool:
    lower = name.lower()
    if "idempotency" in lower or not any(hint in lower for hint in _HINTS):
        return False
    return bool(re.search(_SECRET_NAME, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:200]).lower()))


def mask_text(text: str, result_hosts: Sequence[str] = ()) -> str:
    if len(text) > MAX_TEXT or (len(text) > MAX_BLOB and text.isascii() and " " not in text):
        return _stub(text)
    lower = text.lower()
    if "private key-----" in lower:
        text = re.sub(
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END[A-Z ]*-----|$)", MASK, text
        )
    for host in filter(lower.__contains__, result_hosts):
        text = re.sub(rf"""(?i)({re.escape(host)}(:\d+)?/)[^\s"'<>]+""", rf"\1{MASK}", text)
    if "cookie:" in lower:
        text = re.sub(r"""(?i)(cookie: *)[^"'\n]+""", rf"\1{MASK}", text)
    if "://" in text:
        text = re.sub(r"""://[^\s"'<>]+""", lambda url: _mask_url(url[0]), text)
    if "bearer" in lower or "authorization" in lower:
        text = re.sub(_SCHEME, rf"\1{MASK}", text)
    if any(hint in lower for hint in _HINTS) and any(sign in text for sign in ("=", ":", "--")):
        text = _mask_named(text)
    if "curl" in lower:
        text = re.sub(rf"(\s(?:-u|--user|-b)[ =]+){_VALUE}", rf"\1{MASK}", text)
    if any(prefix in text for prefix in _PREFIXES):
        text = re.sub(rf"\b(?:{'|'.join(_PREFIXES)})[\w.-]{{16,}}", MASK, text)
    return text


def _mask_named(text: str) -> str:
    parts, done = [], 0
    for name in re.finditer(_NAMED, text):
        value = re.compile(_VALUE).match(text, name.end())
        if value and name.start() >= done and _is_secret(name[0]):
            parts += [text[done : name.end()], MASK]
            done = value.end()
    return "".join(parts) + text[done:]


def _mask_url(url: str) -> str:
    address, mark, query = url[3:].partition("?")
    host, slash, path = address.partition("/")
    if "@" in host:
        host = f"{MASK}@{host.rpartition('@')[2]}"
    if query and re.search(_SIGNED, query):
        query = MASK
    return f"://{host}{slash}{path}{mark}{query}"


def _stub(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return f"[{len(data)} bytes, sha256 {sha256(data).hexdigest()}]"
