"""The encryption keys that a process is given."""

import base64
import hmac
import os
import secrets
from collections.abc import Sequence

from everystep.extras import missing_extra

ENVIRONMENT_VARIABLE = "EVERYSTEP_ENCRYPTION_KEYS"
_KEY_BYTES = 32


class Key:
    """Its `id` is stored with each value, and tells nothing about the key."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.id = self.derive(b"id").hex()[:8]

    def __repr__(self) -> str:
        return f"<Key {self.id}>"

    def derive(self, purpose: bytes) -> bytes:
        return hmac.digest(self._secret, b"everystep " + purpose, "sha256")


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(_KEY_BYTES)).decode()


def keys_from(given: Sequence[str] | None) -> list[Key]:
    """By default those of the environment. No error quotes a key."""
    source = "encryption_keys"
    if given is None:
        source, text = ENVIRONMENT_VARIABLE, os.environ.get(ENVIRONMENT_VARIABLE, "")
        given = text.split(",") if text.strip() else []
    elif isinstance(given, str | bytes) or not isinstance(given, Sequence):
        raise TypeError("encryption_keys= takes a list of keys, newest first, such as [key]")
    keys = [_parse(text, f"key {place} of {source}") for place, text in enumerate(given, 1)]
    if keys:
        try:
            import cryptography  # noqa: F401
        except ImportError:
            raise missing_extra("encryption") from None
    return list({key.id: key for key in keys}.values())


def _parse(text: object, what: str) -> Key:
    advice = f"A key is {_KEY_BYTES} bytes in base64. Make one with `everystep keygen`"
    if not isinstance(text, str | bytes):
        raise TypeError(f"{what} is a {type(text).__name__}, not text. {advice}")
    try:
        secret = base64.b64decode(text.strip(), b"-_", validate=True)
    except ValueError:
        raise ValueError(f"{what} is not base64. {advice}") from None
    if len(secret) != _KEY_BYTES:
        raise ValueError(f"{what} has {len(secret)} bytes. {advice}")
    return Key(secret)
