"""Sealing and opening payloads with AES-256-GCM. envelopes.py has the format."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from functools import lru_cache
from os import urandom

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from everystep.store import owners
from everystep.store.envelopes import BLOB, HEADER, MARK, split_blob
from everystep.store.keys import Key

_NONCE = 12
# Random nonces are safe for 2**32 messages under one key, and a busy schema gets there in days.
# So each process derives keys of its own, by a random salt, and uses each for far fewer.
_USES = 2**24


class Cipher:
    """Encrypts with the first key, and decrypts with any of them."""

    def __init__(self, keys: Sequence[Key]) -> None:
        self._keys = {key.id: key for key in keys}
        self._newest = keys[0].id
        self._aes = lru_cache(4096)(self._derive)
        self._renew()

    def _derive(self, header: str) -> AESGCM:
        return AESGCM(self._keys[header[1:9]].derive(header.encode()))

    def _renew(self) -> None:
        header = f"{MARK}{self._newest}{b2a_base64(urandom(12), newline=False).decode()}"
        # One tuple, so that the lease's thread never sees a header with another's key.
        self._sealing = header, self._derive(header).encrypt
        self._uses_left = _USES

    def seal(self, text: str, owner: str, digest: int | str = "") -> str:
        """Encrypt a text, with an argument digest if given, so that it opens only for `owner`."""
        return self.seal_all([(text, owner, digest)])[0]

    def seal_all(self, values: Sequence[tuple[str, str, int | str]]) -> list[str]:
        """Each is a text, its owner, and a digest to hide with it."""
        if self._uses_left < 0:
            self._renew()
        self._uses_left -= len(values)
        header, encrypt = self._sealing
        nonces, at, sealed = urandom(_NONCE * len(values)), 0, []
        for text, owner, digest in values:
            blob, text = split_blob(text) if text[0] == BLOB else ("", text)
            nonce = nonces[at : at + _NONCE]
            at += _NONCE
            data = nonce + encrypt(nonce, f"{digest}:{text}".encode(), (blob + owner).encode())
            stored = f"{blob}{header}{b2a_base64(data, newline=False).decode()}"
            sealed.append(stored if owner.startswith(owners.RUN) else f"{stored} {owner}")
        return sealed

    def open(self, stored: str, owner: str) -> tuple[str, str] | None:
        """The text and the digest, if any. None unless it is just as it was sealed for `owner`."""
        blob = ""
        if stored[:1] == BLOB:
            blob, stored = split_blob(stored)
        if not owner.startswith(owners.RUN):
            stored = stored.removesuffix(f" {owner}")
        try:
            sealed = a2b_base64(body := stored[HEADER:].encode())
            decrypt, bound = self._aes(stored[:HEADER]).decrypt, (blob + owner).encode()
            plain = decrypt(sealed[:_NONCE], sealed[_NONCE:], bound)
        except (InvalidTag, KeyError, ValueError):
            return None
        # base64 decoding ignores some changes to the text
        if b2a_base64(sealed, newline=False) != body:
            return None
        digest, _, text = plain.decode().partition(":")
        return blob + text, digest
