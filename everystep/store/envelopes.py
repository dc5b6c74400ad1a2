"""The stored form of an encrypted payload, which needs no key to take apart.

    ~<key id, 8><salt, 16><nonce, ciphertext and tag, in base64>[ <owner>]

The owner is named unless it is the run in whose rows the payload is. A reference to a blob keeps
its first 33 characters ahead of all that, since SQL has to know which blobs are in use.
"""

MARK = "~"  # no JSON begins with it
HEADER = 25
BLOB, BLOB_PREFIX = "@", 33
# In the column of an argument digest, if the real one is inside the payload beside it.
HIDDEN_DIGEST = -1


def split_blob(text: str) -> tuple[str, str]:
    return (text[:BLOB_PREFIX], text[BLOB_PREFIX:]) if text[:1] == BLOB else ("", text)


def is_sealed(stored: str) -> bool:
    return stored.startswith(MARK, BLOB_PREFIX if stored[:1] == BLOB else 0)


def key_id(stored: str) -> str:
    return split_blob(stored)[1][1:9]


def named_owner(stored: str) -> str:
    return stored.partition(" ")[2]
