"""Takes credentials and secrets out of all the parts of one error."""

import base64
from collections.abc import Iterable
from typing import Any

from everystep.codec.adapters.validation import PRINTED_INPUT
from everystep.codec.codec import PAYLOAD, TAG
from everystep.codec.masking import (
    MASK,
    is_credential_header,
    is_secret_token,
    mask,
    names_credential,
)

# A shorter secret would be found inside ordinary words.
_MIN_SECRET = 6
_MAX_SECRETS = 100
_BINARY = ("bytes", "bytearray")


class Redactor:
    """Remembers each secret that it takes out, since another part may repeat it without a name."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        # Inputs as pydantic prints them. It cuts out the middle, and with it a credential's name.
        self.inputs: set[str] = set()

    @property
    def remembered(self) -> int:
        return len(self.secrets) + len(self.inputs)

    def text(self, text: str) -> str:
        if self.inputs:
            text = PRINTED_INPUT.sub(lambda at: MASK if at[0] in self.inputs else at[0], text)
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return mask(text)

    def headers(self, pairs: Iterable[tuple[str, Any]]) -> list[list[Any]]:
        """The headers that are not credentials."""
        kept = []
        for name, value in pairs:
            if is_credential_header(name):
                self._remember(value)
            else:
                kept.append([str(name), value])
        return kept

    def data(self, node: Any, name: object = None) -> Any:
        """Redact parsed JSON in the stored form: the value of an attribute of this name."""
        if _holds_credential(name, node) and not _is_secret(node):
            return self._hide(node)
        return self._walk(node)

    def _walk(self, node: Any, name: object = None) -> Any:
        if _is_secret(node):
            return node | {PAYLOAD: self._hide(node[PAYLOAD])}
        if _holds_credential(name, node):
            # Under "password", a server's answer may as well have an ordinary word: "required".
            return self._hide(node) if _looks_random(node) else MASK
        if type(node) is str:
            return self.text(node)
        if type(node) is list:
            return [self._item(item) for item in node]
        if type(node) is not dict:
            return node
        if node.get(TAG) in _BINARY:
            return _binary(node, self.text(_binary_text(node)))
        return {mask(k): v if k == TAG else self._walk(v, k) for k, v in node.items()}

    def _item(self, item: Any) -> Any:
        """An item of a list may be a pair of a name and its value."""
        is_tuple = type(item) is dict and item.get(TAG) == "tuple"
        pair = item[PAYLOAD] if is_tuple else item
        if type(pair) is not list or len(pair) != 2:
            return self._walk(item)
        pair = [self._walk(pair[0]), self._walk(pair[1], pair[0])]
        return item | {PAYLOAD: pair} if is_tuple else pair

    def _hide(self, node: Any) -> Any:
        if type(node) is dict and node.get(TAG) in _BINARY:
            self._remember(_binary_text(node))
            return _binary(node, MASK)
        self._remember(node)
        return MASK

    def _remember(self, value: object) -> None:
        if type(value) is list:
            for item in value:
                self._remember(item)
        elif isinstance(value, str | int) and len(self.secrets) < _MAX_SECRETS:
            secret = str(value).removeprefix("Bearer ").removeprefix("Basic ")
            if len(secret) >= _MIN_SECRET and secret.strip("*"):
                self.secrets.add(secret)


def _is_secret(node: Any) -> bool:
    return type(node) is dict and TAG in node and bool(node.get("secret"))


def _looks_random(node: Any) -> bool:
    return type(node) is str and any(map(str.isdigit, node.rpartition(" ")[2]))


def _holds_credential(name: object, value: Any) -> bool:
    if type(name) is not str or not value or value is True:
        return False
    if is_secret_token(name, value):
        return True
    return is_credential_header(name) if "-" in name else names_credential(name)


def _binary_text(node: dict[str, Any]) -> str:
    return base64.b64decode(node[PAYLOAD]).decode(errors="surrogateescape")


def _binary(node: dict[str, Any], text: str) -> dict[str, Any]:
    return node | {PAYLOAD: base64.b64encode(text.encode(errors="surrogateescape")).decode()}
