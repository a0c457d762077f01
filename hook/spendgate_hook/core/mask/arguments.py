"""Making arguments safe to keep: secrets masked, blobs replaced by size and digest.

Secrets are found by shape, by position and by looking random. Each way yields spans of the
original text, so that none can hide a clue from another.
"""

from __future__ import annotations

from spendgate_hook.core.hashing import sha256
from spendgate_hook.core.mask import names
from spendgate_hook.core.mask.random import KEY_LENGTH, random_spans
from spendgate_hook.core.mask.shapes import shape_spans
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import compact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Span = tuple[int, int]

MASK = "[masked]"
MAX_TEXT = 16_000  # characters in one string
MAX_BLOB = 1_000  # characters in one string without spaces, such as base64
MAX_VALUE = 64_000  # characters in one list or object
MAX_IDEMPOTENCY_KEY = 255  # the most that services accept
DIGEST_LENGTH = 64  # SHA-256 in hexadecimal

# Text with one of these is read as a command, whatever its field is called.
_COMMAND_SIGNS = ("curl ", "export ", "sume ", "sh -c", "&&", "$(", "${", '"$', "#!/")
# Without one of these, nothing in a text can introduce a value.
_POSITION_SIGNS = ("=", ":", " -", "--", '"', "'", ">", "earer ", "EARER ")
_CODE_HINTS = ("env", "set_var", "$_server", "curl")


def mask(arguments: Json, result_hosts: Sequence[str] = ()) -> Json:
    masked = _mask_object(arguments, "", result_hosts)
    if len(compact(masked)) > 4 * MAX_VALUE:
        return {"arguments": _stub(compact(arguments))}
    return masked


def mask_text(text: str, result_hosts: Sequence[str] = ()) -> str:
    return _mask_string(text, "", result_hosts)


def _mask_object(table: Json, parent: str, result_hosts: Sequence[str]) -> Json:
    # In {"name": "X-Api-Key", "value": ...} it is a neighbour that says what the value is.
    label = ""
    if any(names.holds_paired_value(name) for name in table):
        label = _label_among(table)
    masked: Json = {}
    for name, value in table.items():
        if label and names.holds_paired_value(name):
            kept = _mask_field(label, value, result_hosts)
        elif name.lower() == "key" and _is_header_name(value, table):
            kept = mask_text(value)
        elif _is_variable(name, parent):
            kept = MASK
        else:
            kept = _mask_field(name, value, result_hosts)
        masked_name = mask_text(name, result_hosts)
        if masked_name in masked:  # two masked names must not become one field
            masked_name += f" {len(masked) + 1}"
        masked[masked_name] = kept
    return masked


def _label_among(table: Json) -> str:
    labels = [
        value
        for name, value in table.items()
        if isinstance(value, str) and _is_label(value) and not names.holds_paired_value(name)
    ]
    for label in labels:
        if names.is_secret(label):
            return label
    return next(filter(names.is_idempotency_key, labels), "")


def _is_label(text: str) -> bool:
    """Tell "API key" from a sentence about a key."""
    return len(text) <= names.MAX_NAME and text.count(" ") <= 1


def _is_header_name(value: object, table: Json) -> bool:
    if not isinstance(value, str) or not ("value" in table or "Value" in table):
        return False
    return value.replace("-", "").replace("_", "").isalpha()


def _is_variable(name: str, parent: str) -> bool:
    if parent.lower() in ("env", "envs", "environ", "env_vars"):
        return True
    return parent.lower() == "environment" and name.isupper()  # prompts describe environments too


def _mask_list(items: list[object], name: str, result_hosts: Sequence[str]) -> list[object]:
    masked = []
    previous: object = None
    for item in items:
        if isinstance(previous, str) and _names_next_item(previous, item):
            masked.append(_mask_field(previous, item, result_hosts))
        elif _is_login(previous, item) or _is_listed_variable(item, name):
            masked.append(MASK)
        else:
            masked.append(_mask_value(item, name, result_hosts))
        previous = item
    return masked


def _names_next_item(previous: str, item: object) -> bool:
    """Recognise ["--token", ...] and ["X-Api-Key", ...]."""
    if not previous.replace("-", "").replace("_", "").isalnum():
        return False
    if isinstance(item, str) and names.reads_as_prose(previous, item):
        return False
    return names.is_secret(previous) or names.is_idempotency_key(previous)


def _is_login(flag: object, item: object) -> bool:
    """Recognise curl's ["-su", "me:password"]."""
    if not isinstance(flag, str) or not isinstance(item, str) or ":" not in item:
        return False
    is_bundle = flag.startswith("-") and flag[1:].isalpha() and flag.endswith(("u", "U"))
    return is_bundle or flag in ("--user", "--proxy-user")


def _is_listed_variable(item: object, parent: str) -> bool:
    return isinstance(item, str) and "=" in item and _is_variable(item.partition("=")[0], parent)


def _mask_field(name: str, value: object, result_hosts: Sequence[str]) -> object:
    if isinstance(value, str) and names.is_idempotency_key(name):
        if len(value) <= MAX_IDEMPOTENCY_KEY:
            return value
    elif _is_hidden(name, value):
        return MASK
    return _mask_value(value, name, result_hosts)


def _is_hidden(name: str, value: object) -> bool:
    if value in (None, True, False):
        return False
    if isinstance(value, dict | list):
        return names.is_secret(name)
    return names.hides(name, str(value))


def _mask_value(value: object, name: str, result_hosts: Sequence[str]) -> object:
    name = name[: names.MAX_NAME]  # it is read again for everything inside the value
    if isinstance(value, str):
        return _mask_string(value, name, result_hosts)
    if isinstance(value, dict):
        masked: object = _mask_object(value, name, result_hosts)
    elif isinstance(value, list):
        masked = _mask_list(value, name, result_hosts)
    else:
        return value
    if len(compact(masked)) > MAX_VALUE:
        return _stub(compact(value))
    return masked


def _mask_string(text: str, name: str, result_hosts: Sequence[str]) -> str:
    if len(text) > MAX_TEXT or (len(text) > MAX_BLOB and text.isascii() and " " not in text):
        return _stub(text)
    tokens = list(shape_spans(text))
    tokens += [span for span in random_spans(text) if not _is_public_id(text, span, name)]
    if tokens and "idempotency" in text.lower():
        tokens = _without_idempotency_keys(text, tokens)
    return _replace(text, tokens + _position_spans(text, name, result_hosts))


def _is_public_id(text: str, span: Span, name: str) -> bool:
    """Recognise the random names of voices and of a model's versions."""
    start, end = span
    is_whole = end - start == len(text)
    if is_whole and len(text) < KEY_LENGTH:
        return names.name_words(name)[-1:] in (["id"], ["voice"])
    if end - start != DIGEST_LENGTH or text[start:end].strip("0123456789abcdef"):
        return False
    if is_whole:
        return name == "version"
    before = text[max(start - names.MAX_NAME, 0) : start]
    model = before.replace('"', " ").replace("'", " ").rpartition(" ")[2]
    return model.endswith(":") and model.count("/") == 1  # owner/model:version


def _without_idempotency_keys(text: str, spans: list[Span]) -> list[Span]:
    from spendgate_hook.core.mask.code import idempotency_spans

    kept: set[int] = set()
    for start, end in idempotency_spans(text):
        if end - start <= MAX_IDEMPOTENCY_KEY:
            kept.update(range(start, end))
    return [(start, end) for start, end in spans if not kept.issuperset(range(start, end))]


def _position_spans(text: str, name: str, result_hosts: Sequence[str]) -> list[Span]:
    """Most calls hold no URL, code or command, and so need not load the readers for them."""
    spans: list[Span] = []
    if "/" in text:
        from spendgate_hook.core.mask.urls import url_spans

        spans += url_spans(text, result_hosts, names.holds_webhook(name))
    is_command = _is_command(text, name)
    if (is_command and "=" in text) or _may_hold_code(text):
        from spendgate_hook.core.mask.code import code_spans

        spans += code_spans(text, is_command)
    if is_command and (spans or any(sign in text for sign in ("=", "set", " -p"))):
        from spendgate_hook.core.mask.shell import shell_spans

        return shell_spans(text, spans)
    return spans


def _is_command(text: str, name: str) -> bool:
    if names.holds_command(name) or any(sign in text for sign in _COMMAND_SIGNS):
        return True
    # One word is more often an option, such as scale=1280:720, than a command.
    return "=" in text and " " in text and not names.holds_prose(name)


def _may_hold_code(text: str) -> bool:
    if not any(sign in text for sign in _POSITION_SIGNS):
        return False
    lower = text.lower()
    return names.has_hint(text) or any(hint in lower for hint in _CODE_HINTS)


def _replace(text: str, spans: list[Span]) -> str:
    """Put one mask in the place of each group of spans that touch."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= end:
            continue
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def _stub(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return f"[{len(data)} bytes, sha256 {sha256(data).hex()}]"
