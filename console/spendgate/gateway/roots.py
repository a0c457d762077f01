"""The certificates that a user's clients trust, which ours is added to and never replaces."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import certifi

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
PIP_SETTINGS = [
    os.path.expanduser(f"{folder}/pip.conf")
    for folder in (
        *("/etc", "/etc/xdg/pip", "~/.config/pip", "~/.pip"),
        *("/Library/Application Support/pip", "~/Library/Application Support/pip"),
    )
]
_CERTIFICATE = rb"(?s)-----BEGIN (?:TRUSTED )?CERTIFICATE-----.*?-----END [A-Z ]+-----"


def sources(variables: dict[str, str]) -> dict[str, list[str]]:
    """Map each variable that we set to the files and folders that its clients trusted before."""

    def given(*names: str) -> list[str]:
        return [path for name in names for path in variables.get(name, "").split(":") if path]

    # The same variable serves clients that use the system's roots and those that use certifi's.
    usual = [*[path for path in _SYSTEM_BUNDLES if os.path.exists(path)][:1], certifi.where()]
    of_requests = given("REQUESTS_CA_BUNDLE") or given("CURL_CA_BUNDLE") or usual
    found = {
        "SSL_CERT_FILE": (given("SSL_CERT_FILE") or usual) + given("SSL_CERT_DIR"),
        "CURL_CA_BUNDLE": given("CURL_CA_BUNDLE"),
        "REQUESTS_CA_BUNDLE": of_requests
        + given("PIP_CERT")
        + _pip_roots(given("PIP_CONFIG_FILE")),
        "NODE_EXTRA_CA_CERTS": given("NODE_EXTRA_CA_CERTS"),
    }
    if not found["CURL_CA_BUNDLE"]:  # curl then reads SSL_CERT_FILE
        del found["CURL_CA_BUNDLE"]
    return found


def _pip_roots(own_settings: list[str]) -> list[str]:
    """In pip, REQUESTS_CA_BUNDLE overrides the roots that its settings name."""
    return _named_in([*PIP_SETTINGS, *own_settings], "cert")


def wget_settings(variables: dict[str, str]) -> str:
    return variables.get("WGETRC") or os.path.expanduser("~/.wgetrc")


def of_wget(variables: dict[str, str]) -> list[str]:
    return _named_in(["/etc/wgetrc", wget_settings(variables)], "ca[_-]?certificate")


def _named_in(settings: list[str], key: str) -> list[str]:
    found = []
    for path in settings:
        with suppress(OSError, ValueError):
            found += re.findall(rf"(?m)^ *{key} *[=:] *(.*\S)", Path(path).read_text())
    return list(map(os.path.expanduser, found))


def every_source(variables: dict[str, str]) -> list[str]:
    groups = [*sources(variables).values(), of_wget(variables)]
    return list(dict.fromkeys(path for paths in groups for path in paths))


def bundle(paths: Iterable[str]) -> str:
    """Join the certificates in files and folders, each once. What cannot be read trusts nobody."""
    certificates: dict[bytes, bytes] = {}
    for file in (file for path in paths for file in _files(Path(path))):
        with suppress(OSError):
            for found in re.findall(_CERTIFICATE, file.read_bytes()):
                certificates.setdefault(b"".join(found.split()), found + b"\n")
    return b"".join(certificates.values()).decode("ascii", "ignore")


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(path.glob("*.[0-9]"))  # OpenSSL finds them only by these hashed names
    return [path]
