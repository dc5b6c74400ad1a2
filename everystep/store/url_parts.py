"""Reading a database URL, as a provider gives it or as someone has pasted a password into it."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlencode

from everystep.errors import DatabaseError
from everystep.store.password import revealed

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.I)
_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^\s:\[\]@]*))(?::(?P<port>[^:]*))?")
# From the first of these on, an "@" belongs to a parameter and not to the credentials.
_FREE_TEXT = re.compile(r"[?&](user|password|host|dbname|options|application_name|ssl\w+)=")
_SHOWN = ("host", "port", "user", "dbname", "sslmode", "target_session_attrs")


@dataclass(repr=False)
class _Url:
    user: str
    password: str
    hosts: str
    database: str
    params: dict[str, str]


def url_text(url: Any) -> str:
    """A URL with its real password, from text or from a pydantic or SQLAlchemy object."""
    url = revealed(url)
    if hasattr(url, "render_as_string"):
        url = url.render_as_string(hide_password=False)
    if not isinstance(url, str) and (isinstance(url, bytes) or "://" not in str(url)):
        raise TypeError(f"a database URL is text or a URL object, not {type(url).__name__}")
    return str(url).strip()


def keywords(url: str) -> dict[str, str]:
    """What the URL says, by libpq's keywords. A host may have its port with it."""
    parts = _split(url)
    params = parts.params
    host = params.pop("host", "")
    single = _HOST.fullmatch(parts.hosts)
    # A host that is given elsewhere keeps the port from before the path.
    port_only = single and (host or not (single["name"] or single["ipv6"]))
    found = {
        "host": host if port_only else host or parts.hosts,
        "port": params.pop("port", "") or (single["port"] if single and port_only else ""),
        "user": params.pop("user", parts.user),
        "password": params.pop("password", parts.password),
        "dbname": params.pop("dbname", params.pop("database", parts.database)),
    }
    return {name: value for name, value in found.items() if value} | params


def redacted(url: str) -> str:
    """The URL without its secrets, for logs and errors. Never raises."""
    if url.startswith("embedded:"):
        return url
    try:
        parts = _split(url)
        addresses(parts.hosts, "")
    except DatabaseError:
        return "<invalid database URL>"
    login = quote(parts.user) + (":***" if parts.password else "")
    shown = urlencode({k: v for k, v in parts.params.items() if k in _SHOWN}, safe="/:,")
    address = f"{login}@{parts.hosts}" if login else parts.hosts
    return f"postgresql://{address}/{quote(parts.database)}" + (f"?{shown}" if shown else "")


def _split(url: str) -> _Url:
    # `urlsplit` would cut a password at its first "/", "?" or "#", and quote it in errors.
    url = url.strip()
    if url[:1] in "\"'" and url[-1:] == url[:1]:  # Docker keeps the quotes of an env file
        url = url[1:-1]
    if not (scheme := _SCHEME.match(url)):
        raise invalid("it must look like postgresql://user:password@host:5432/database")
    rest = url[scheme.end() :]

    free_text = _FREE_TEXT.search(rest)
    at = rest.rfind("@", 0, free_text.start() if free_text else len(rest))
    login, rest = rest[: max(at, 0)], rest[at + 1 :]
    user, _, password = login.partition(":")
    if re.search(r"[/?]", user) or re.search(r"@.*[/?]", password):
        # Guessing wrong would send the password to another host.
        raise invalid("it is unclear which '@' ends the password; write the others as %40")

    address, _, query = rest.partition("?")
    hosts, _, database = address.partition("/")
    params: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        if not equals:
            raise invalid("each parameter after '?' must be name=value")
        value = unquote_plus(value) if name == "options" else _unescape(value)
        repeated = name in ("host", "port") and name in params
        params[name] = f"{params[name]},{value}" if repeated else value
    return _Url(_unescape(user), _unescape(password), hosts, _unescape(database), params)


def _unescape(text: str) -> str:
    """Decode percent escapes, unless a stray "%" shows that the text was never encoded."""
    if re.search(r"%(?![0-9a-fA-F]{2})", text):
        return text
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def addresses(hosts: str, ports: str) -> tuple[list[str], list[int]]:
    if not hosts:
        return [], [_port(port) for port in ports.split(",") if port]
    specs = hosts.split(",")
    defaults = (ports or "5432").split(",")
    if len(defaults) not in (1, len(specs)):
        raise invalid("give one port, or one for each host")

    names, numbers = [], []
    for index, spec in enumerate(specs):
        if spec.startswith("/") or re.fullmatch(r"[0-9a-f]*(:[0-9a-f]*){2,}", spec, re.I):
            name, port = spec, ""
        elif match := _HOST.fullmatch(spec):
            name, port = unquote(match["ipv6"] or match["name"]), match["port"]
        else:
            raise invalid("a host must be a name, an address, [an IPv6 address] or a socket path")
        names.append(name or "localhost")
        numbers.append(_port(port or defaults[index % len(defaults)]))
    return names, numbers


def _port(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise invalid("a port must be a number from 1 to 65535")
    return int(text)


def invalid(reason: str) -> DatabaseError:
    # No part of the URL is quoted: in a malformed one, any part may be the password.
    return DatabaseError(f"The database URL cannot be used: {reason}.")
