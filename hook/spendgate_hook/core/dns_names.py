"""What may be a paid host, and so stand in the gateway's certificate."""

import re

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


def is_dns_name(text: str) -> bool:
    """One label alone, such as `com`, would open every name under it, and a number is an IP."""
    return bool(re.fullmatch(rf"(?!.{{254}})({_LABEL}\.)+(?=[a-z]){_LABEL}", text))
