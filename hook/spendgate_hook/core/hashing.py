"""SHA-256, without loading OpenSSL for a few kilobytes."""

import sys

# hashlib takes 2 ms to import, and wins that back at about this size.
_WORTH_OPENSSL_BYTES = 2**19
_OWN_MODULE = "_sha2" if sys.version_info >= (3, 12) else "_sha256"


def sha256(data: bytes) -> bytes:
    is_worth_it = len(data) >= _WORTH_OPENSSL_BYTES or "hashlib" in sys.modules
    try:
        module = __import__("hashlib" if is_worth_it else _OWN_MODULE)
    except ImportError:  # some distributions build Python without its own hashes
        module = __import__("hashlib")
    digest: bytes = module.sha256(data).digest()
    return digest
