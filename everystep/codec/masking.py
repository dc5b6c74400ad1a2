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
# A parser's token is short, and a credential is not.
_MIN_TOKEN = 12
# After one of these words, a token is a place in a listing, a request's id or a part of a text.
_ORDINARY_TOKENS = frozenset({
    "page", "paging", "pagination", "next", "prev", "previous", "forward", "backward",
    "continuation", "continue", "cursor", "marker", "scroll", "starting", "resume", "sync",
    "idempotency", "expected", "unexpected", "bos", "eos", "pad", "unk", "stop",
})  # fmt: skip
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _assignments(name: str) -> tuple[str, ...]:
    """Patterns for a value, quoted or bare, that is given to a name with this ending."""
    return (
        rf"""((?:{name})(?:['"]\s?:\s?|=)b?")(?:[^"\\\n]|\\.)+""",
        rf"""((?:{name})(?:['"]\s?:\s?|=)b?')(?:[^'\\\n]|\\.)+""",
        rf"""((?:{name})=)(?!b?['"]|None\b|\w+\()[^\s&#;,"'<>\\)=*][^\s&#;,"'<>\\)]*""",
    )


# In each, the first group stays and the rest is the credential.
_PHRASES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        *_assignments(_CREDENTIAL),
        r"""(\b(?:cookie|x-api-key|x-amz-security-token): ?)[^\s"'\\][^\r\n"'\\]*""",
        r"""(\bauthorization: ?)(?=basic |bearer |(?:\w{1,20} )?[\w.~+/=-]{16})[^\r\n"'\\]*""",
        # A URL that is escaped inside another, and a parameter such as `user[password]`.
        rf"""((?:{_CREDENTIAL}|token|key)(?:%3D|%5D=|\]=))(?:(?!%26)[^\s&#"'<>\\])+""",
        r"(\bBearer )(?=[a-z]{0,40}[\d_-])[\w.~+/=-]{6,}",
        r"(hooks\.slack\.com/\w+/|/api/webhooks/\d+/|/bot\d+:)[\w/-]+",
    )
]
_TOKEN_PHRASES = [re.compile(pattern, re.IGNORECASE) for pattern in _assignments("token")]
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
    if "token" in lowered:
        for phrase in _TOKEN_PHRASES:
            text = phrase.sub(_mask_token, text)
    return text


def _mask_token(found: re.Match[str]) -> str:
    name = found.string[max(found.start() - 20, 0) : found.start() + len("token")]
    return found[1] + MASK if is_secret_token(name, found[0][len(found[1]) :]) else found[0]


def is_secret_token(name: str, value: object) -> bool:
    """Whether this is a long text under a name such as `token`, `id_token` or `githubToken`."""
    if type(value) is not str or len(value) < _MIN_TOKEN or name[-5:].lower() != "token":
        return False
    before = name[-25:-5].rstrip("_-")
    word = "".join(_WORD.findall(before)[-1:])
    return not (before.endswith(word) and word.lower() in _ORDINARY_TOKENS)


def names_credential(name: str) -> bool:
    """Whether a field, an attribute or a key of this name holds a credential."""
    return _NAME.search(name[-100:]) is not None


def is_credential_header(name: str) -> bool:
    return _HEADER.search(name[-100:]) is not None
