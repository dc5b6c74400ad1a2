"""Takes credentials out of text. A credential is told by its place in a URL, or by its name."""

import re

from everystep.logs import masked

MASK = "***"

# These say "credential" wherever they end a name: of a field, a header or a URL's parameter.
_CREDENTIAL = (
    r"password|passwd|passphrase|secret|authorization|cookies?|credentials?"
    r"|(?:api|access|secret|private|subscription|auth|account)[-_]?key"
    r"|(?:api|access|auth|bearer|refresh|session|security|private|bot)[-_]?token"
)
_NAME = re.compile(rf"(?:{_CREDENTIAL})$", re.IGNORECASE)
# In a header's name, more words count. In data they are ordinary, such as a parser's `token`.
_HEADER = re.compile(
    rf"(?:{_CREDENTIAL}|token|signature|jwt|session(?:-?id)?|(?<!idempotency-)key|auth)(?:-bin)?$",
    re.IGNORECASE,
)
# In each, the first group stays and the rest is the credential.
_PHRASES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""((?:{_CREDENTIAL})(?:['"]\s?:\s?|=)b?")(?:[^"\\\n]|\\.)+""",
        rf"""((?:{_CREDENTIAL})(?:['"]\s?:\s?|=)b?')(?:[^'\\\n]|\\.)+""",
        rf"""((?:{_CREDENTIAL})=)(?!b?['"]|None\b|\w+\()[^\s&#;,"'<>\\)=*][^\s&#;,"'<>\\)]*""",
        r"""(\b(?:cookie|x-api-key|x-amz-security-token): ?)[^\s"'\\][^\r\n"'\\]*""",
        r"""(\bauthorization: ?)(?=basic |bearer |(?:\w{1,20} )?[\w.~+/=-]{16})[^\r\n"'\\]*""",
        # A URL that is escaped inside another, and a parameter such as `user[password]`.
        rf"""((?:{_CREDENTIAL}|token|key)(?:%3D|%5D=|\]=))(?:(?!%26)[^\s&#"'<>\\])+""",
        r"(\bBearer )(?=[a-z]{0,40}[\d_-])[\w.~+/=-]{6,}",
        r"(hooks\.slack\.com/\w+/|/api/webhooks/\d+/|/bot\d+:)[\w/-]+",
    )
]
# Every phrase has one of these, and most texts have none.
_PHRASE_WORDS = (
    *("pass", "secret", "authorization", "cookie", "credential"),
    *("key", "token", "bearer", "hooks", "/bot"),
)


def mask(text: str) -> str:
    """Return the text with `***` in place of each credential that can be told as one."""
    text = masked(text)
    lowered = text.lower()
    if any(word in lowered for word in _PHRASE_WORDS):
        for phrase in _PHRASES:
            text = phrase.sub(rf"\1{MASK}", text)
    return text


def names_credential(name: str) -> bool:
    """Whether a field, an attribute or a key of this name holds a credential."""
    return _NAME.search(name[-100:]) is not None


def is_credential_header(name: str) -> bool:
    return _HEADER.search(name[-100:]) is not None
