"""Key custody: commands hold placeholders, and the real keys live only in the gateway's memory."""

import hmac
import re

from spendgate.gateway.refusals import Refusal

_PREFIX = "spendgate-custody-"
_DIGITS = 24
_PLACEHOLDER = re.compile(f"{_PREFIX}[0-9a-f]{{{_DIGITS}}}".encode())
_GAP = ":"  # between the id and the secret of a fal or Higgsfield key, where SDKs split it


def is_placeholder(value: str) -> bool:
    return value.startswith(_PREFIX)


def placeholder_for(key: str, token: str) -> str:
    return _GAP.join(_for_part(part, token) for part in key.split(_GAP))


def _for_part(part: str, token: str) -> str:
    secret = part.encode(errors="surrogateescape")
    return _PREFIX + hmac.digest(token.encode(), secret, "sha256").hex()[:_DIGITS]


class Custody:
    def __init__(self, token: str) -> None:
        self._token = token
        self._keys: dict[tuple[str, bytes], bytes] = {}  # by profile and placeholder

    def keep(self, profile: str, key: str) -> None:
        for part in key.split(_GAP):
            placeholder = _for_part(part, self._token).encode()
            self._keys[profile, placeholder] = part.strip().encode(errors="surrogateescape")

    def filled_in(self, text: bytes, profile: str) -> bytes:
        """Put the real keys into a header or an address. A key goes only to its own service."""

        def real(found: re.Match[bytes]) -> bytes:
            if (profile, found[0]) not in self._keys:
                raise Refusal(
                    f"spendgate has no {profile} key for this placeholder: it is another "
                    "service's, or the gateway has restarted. Nothing was spent."
                )
            return self._keys[profile, found[0]]

        return _PLACEHOLDER.sub(real, text)
