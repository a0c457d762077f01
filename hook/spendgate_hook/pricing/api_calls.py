"""Commands that send work straight to a gated service's API."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from itertools import pairwise

from spendgate_hook.core.charge import Charge
from spendgate_hook.core.record import Json, Record
from spendgate_hook.core.values import parse
from spendgate_hook.shell.code import ARGUMENT, Code
from spendgate_hook.shell.command import Command, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_HTTPIE = ("http", "https", "xh", "xhs")
_POWERSHELL = ("invoke-restmethod", "invoke-webrequest", "irm", "iwr")
CLIENTS = ("curl", "wget", *_HTTPIE, *_POWERSHELL)

_METHOD_FLAG = r"(?i:--request|--?method)|-[a-zA-Z]*X"
_BODY_FLAG = r"(?s)-[sSLfkivN]*[dFTK].*|--(data|json|form|post-|body-|upload-|config).*"
_JSON_FLAG = r"-[sSLfkivN]*d|--(data|data-raw|data-binary|json)"
_HTTPIE_FIELD = r"(?s)[\w.\[\]]+:?[=@](?!=).*|--raw.*"
# What follows these is a body or a header, so an address in it is not where the request goes.
_TEXT_FLAG = r"-[sSLfkivN]*[dFHeAo]|--(data.*|json|form.*|header|referer|post-data)|-Body"
_ADDRESS = r"(?is)(--url=)?(https?://)?([^/\s]*@)?(?P<host>[^/:?#\s]++)(:\d+)?(?P<path>[^?#]*)"
_LONGEST_ADDRESS = 2000
_CODE_SENDS = (
    rf"\.(?:post|put)\s*\((?P<address>{ARGUMENT})"
    # urllib posts when it is given data, by name or as its second argument.
    rf"|\b(?:urlopen|Request)\((?P<target>{ARGUMENT}),"
    rf"(?:\s*+(?!\w+\s*=|None|\))|(?:{ARGUMENT},){{0,5}}\s*data\s*=)"
)
# Before a request, or on its line, these may make it run more than once.
_CODE_REPEATS = r"\b(for|foreach|while|until|map|forEach|each|times|def|function|lambda)\b|=>"
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY")
_ONE_BY_ONE = "Send each request as a curl command of its own."


class _Endpoint(Record):
    profile: str
    host: str
    path: str


def api_charge(command: Command, policy: Policy) -> Charge | None:
    """Price what an HTTP client sends. Only POST and PUT start work."""
    if not _sends(command):
        return None
    addresses = _addresses(command)
    paid = [(word, found) for word in addresses if (found := _paid_endpoint(word.texts, policy))]
    if not paid:
        return None
    retries = "".join(_values_after(command, r"--retry(?!-)|-MaximumRetryCount")[-1:]) or "0"
    # curl expands [1-9] and {a,b} in an address, and takes any number of them from a file.
    is_open = any(re.search(r"\[\w+-\w+|\{[^}]*,", word.text) for word, _ in paid)
    if is_open or not retries.isdecimal() or _reads_options(command):
        return _charge(paid[0][1], command.arguments).but(uncountable=_ONE_BY_ONE)
    units = len(paid) * (int(retries[:6]) + 1)
    charge = _charge(paid[0][1], command.arguments).but(units=units)
    address, endpoint = paid[0]
    if len(paid) == 1 and address.sure and not address.others and "?" not in address.text:
        return _with_estimate(charge, endpoint, _literal_body(command), policy)
    return charge


def _with_estimate(charge: Charge, to: _Endpoint, fields: Json | None, policy: Policy) -> Charge:
    from spendgate_hook.pricing.endpoints import Endpoint
    from spendgate_hook.pricing.request_models import (
        model_in_address,
        request_estimate,
        request_model,
    )

    endpoint = Endpoint(method="POST", host=to.host, path=to.path)
    if fields is None:  # the address may still name the model
        return charge.but(model=model_in_address(endpoint, to.profile))
    estimate = request_estimate(endpoint, to.profile, fields, policy)
    model = request_model(endpoint, to.profile, fields)
    return charge.but(model=model, estimate=estimate, reserved=estimate)


def _literal_body(command: Command) -> Json | None:
    """Return the JSON that curl sends, if all of it is written out in one place."""
    flags = [text for text in command.arguments if re.fullmatch(_BODY_FLAG, text)]
    bodies = [word for flag, word in pairwise(command.words) if re.fullmatch(_JSON_FLAG, flag.text)]
    may_grow = any(word.spreads and not word.sure for word in command.words)
    if command.name != "curl" or len(flags) != 1 or len(bodies) != 1 or may_grow:
        return None
    text, is_exact = bodies[0].text, bodies[0].sure and not bodies[0].others
    if text == "@-" and command.feed:
        text, is_exact = command.feed.text, command.feed.exact
    try:
        fields = parse(text)
    except (ValueError, RecursionError):
        return None
    return fields if is_exact and isinstance(fields, dict) else None


def code_charge(code: Code, policy: Policy) -> Charge | None:
    """Price inline code that plainly posts to a gated host."""
    ends = []  # of the requests that may be paid
    for found in re.finditer(_CODE_SENDS, code.skeleton):
        strings = code.strings_in(code.resolved(found["address"] or found["target"]))
        own = tuple(text for text in strings if re.match(r"https?://[^{$]", text))
        if not own or _paid_endpoint(own, policy):
            ends.append(found.end())
    posts = [f'"{at}"' for at, text in enumerate(code.strings) if text.upper() == "POST"]
    if not ends and posts:  # as in fetch(url, {method: "POST"})
        ends = [code.skeleton.find(posts[-1])] * len(posts)
    addresses = tuple(text for text in code.strings if "." in text and " " not in text)
    endpoint = _paid_endpoint(addresses, policy) if ends else None
    if endpoint is None:
        return None
    charge = _charge(endpoint, code.strings).but(units=len(ends))
    before, after = code.skeleton[: ends[-1]], code.skeleton[ends[-1] :]
    is_in_comprehension = re.match(r"[^;\n]*\n?[^;\n:]*\bfor\b[^:\n]*\]", after)
    if is_in_comprehension or re.search(_CODE_REPEATS, before):
        return charge.but(uncountable=f"The code may send its request many times. {_ONE_BY_ONE}")
    return charge


def _charge(endpoint: _Endpoint, work: list[str]) -> Charge:
    label = f"POST {endpoint.host}"
    return Charge(profile=endpoint.profile, label=label, work={"command": work}, plain=False)


def _values_after(command: Command, flag: str) -> list[str]:
    apart = [text for before, text in pairwise(command.arguments) if re.fullmatch(flag, before)]
    joined = (re.fullmatch(rf"(?:{flag})[=:]?(.+)", text) for text in command.arguments)
    return apart + [found[1] for found in joined if found]


def _sends(command: Command) -> bool:
    arguments = command.arguments
    if command.name in _HTTPIE:
        methods = [text for text in arguments if text.upper() in _METHODS]
        has_body = bool(command.feed) or any(re.fullmatch(_HTTPIE_FIELD, t) for t in arguments)
    else:
        methods = _values_after(command, _METHOD_FLAG)
        has_body = any(re.fullmatch(_BODY_FLAG, text) for text in arguments)
        has_body = has_body and not any(re.fullmatch(r"-[sSLf]*G|--get", t) for t in arguments)
    if any(text.upper() in ("POST", "PUT") or text.upper() not in _METHODS for text in methods):
        return True
    if methods and "--next" not in arguments:
        return False
    return has_body or any(word.text.startswith(("$@", "${@")) for word in command.words)


def _reads_options(command: Command) -> bool:
    return command.name == "curl" and any(t in ("-K", "--config") for t in command.arguments)


def _addresses(command: Command) -> list[Word]:
    words = [
        word
        for before, word in pairwise(command.words)
        if not re.fullmatch(_TEXT_FLAG, before.text)
    ]
    if command.feed and _reads_options(command):
        words += [
            Word(text=text) for text in re.findall(r"""https?://[^\s"']+""", command.feed.text)
        ]
    return words


def _paid_endpoint(addresses: tuple[str, ...], policy: Policy) -> _Endpoint | None:
    for address in addresses:
        found = re.match(_ADDRESS, address[:_LONGEST_ADDRESS])
        if found is None:
            continue
        host, path = found["host"].lower().rstrip("."), found["path"].rstrip("/")
        for name, server in policy.servers.items():
            known = host if host in server.hosts else None
            if server.hosts and re.match(
                rf"\$\{{?{re.escape(name)}_\w*(url|host|base|api\b)", host
            ):
                known = server.hosts[0]  # "$SUME_API_URL/v1/..."
            is_free = ".." not in path and any(fnmatchcase(path, p) for p in server.free_paths)
            if known and not is_free:
                return _Endpoint(profile=name, host=known, path=path)
    return None
