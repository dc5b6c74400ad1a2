"""Database URLs as people paste them, turned into what asyncpg accepts."""

import os
import re
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlencode

from everystep.errors import DatabaseError

_START = re.compile(
    r"""(?:psql\s+|(?:export\s+)?\w+=)?["'`]?(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://""", re.I
)
_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^\s:\[\]@]*))(?::(?P<port>[^:]*))?")
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_TRUE = ("true", "1", "yes", "on")
_SSL_SYNONYMS = dict.fromkeys((*_TRUE, "no-verify"), "require") | dict.fromkeys(
    ("false", "0", "no", "off"), "disable"
)
_TARGETS = ("any", "primary", "standby", "prefer-standby", "read-write", "read-only")

# Tuning for other clients, and providers' markers. None bears on security.
_IGNORED = re.compile(
    r"supa|schema|connection_limit|pool_\w+|socket_timeout|max_(idle_)?connection_lifetime"
    r"|keepalives\w*|tcp_user_timeout|load_balance_hosts|sslcompression|sslsni|uselibpqcompat"
    r"|client_encoding|async_fallback|prepared_statement_cache_size|workaround"
)
# Protections that asyncpg lacks, each with the values that ask for nothing.
_UNSUPPORTED = {
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslidentity": (),
}
# From the first of these on, an "@" belongs to a parameter and not to the credentials.
_FREE_TEXT = re.compile(r"[?&](user|password|host|dbname|options|application_name|ssl\w+)=")
_SHOWN = ("host", "port", "user", "dbname", "sslmode", "target_session_attrs")


@dataclass
class _Url:
    user: str
    password: str
    hosts: str
    database: str
    params: dict[str, str]


def connect_options(url: str) -> dict[str, Any]:
    """Keyword arguments for `asyncpg.connect` or `asyncpg.create_pool`.

    Parameters that are not known here go to the server as settings, and it refuses wrong ones.
    """
    parts = _split(url)
    params = {name: value for name, value in parts.params.items() if not _IGNORED.fullmatch(name)}
    for name, harmless in _UNSUPPORTED.items():
        if name in params and params.pop(name) not in harmless:
            raise _invalid(f"asyncpg cannot honour {name}; remove it if you can do without it")

    # A `host` parameter replaces the host before the path, but keeps its port.
    single = _HOST.fullmatch(parts.hosts) if "host" in params else None
    port = params.pop("port", "") or (single and single["port"]) or ""
    hosts, ports = _addresses(params.pop("host", "") or parts.hosts, port)
    options: dict[str, Any] = {
        "host": hosts,
        "port": ports,
        "user": params.pop("user", parts.user),
        "password": params.pop("password", parts.password),
        "database": params.pop("dbname", params.pop("database", parts.database)),
    }
    options = {name: value for name, value in options.items() if value}

    default = os.environ.get("PGTARGETSESSIONATTRS", "read-write") if len(hosts) > 1 else ""
    if target := _choice(params, "target_session_attrs", _TARGETS) or default:
        options["target_session_attrs"] = target
    if seconds := _number(params, "connect_timeout"):
        options["timeout"] = seconds
    if (size := _number(params, "statement_cache_size")) is not None:
        options["statement_cache_size"] = size
    if params.pop("pgbouncer", "").lower() in _TRUE:
        options["statement_cache_size"] = 0
    if name := params.pop("fallback_application_name", ""):
        params.setdefault("application_name", name)
    options |= _tls(params)
    return {"dsn": f"postgresql://?{urlencode(params)}" if params else "postgresql://", **options}


def redacted(url: str) -> str:
    """The URL without its secrets, for logs and errors. Never raises."""
    if url.startswith("embedded:"):
        return url
    try:
        parts = _split(url)
        _addresses(parts.hosts, "")
    except DatabaseError:
        return "<invalid database URL>"
    login = quote(parts.user) + (":***" if parts.password else "")
    shown = urlencode({k: v for k, v in parts.params.items() if k in _SHOWN}, safe="/:,")
    address = f"{login}@{parts.hosts}" if login else parts.hosts
    return f"postgresql://{address}/{quote(parts.database)}" + (f"?{shown}" if shown else "")


def _split(url: str) -> _Url:
    # `urlsplit` would cut a password at its first "/", "?" or "#", and quote it in errors.
    url = url.strip()
    if not (start := _START.match(url)):
        raise _invalid("it must look like postgresql://user:password@host:5432/database")
    rest = url[start.end() :]
    if quotes := re.search("[\"'`]", start[0]):
        rest = rest.removesuffix(quotes[0]).rstrip()

    free_text = _FREE_TEXT.search(rest)
    at = rest.rfind("@", 0, free_text.start() if free_text else len(rest))
    login, rest = rest[: max(at, 0)], rest[at + 1 :]
    user, _, password = login.partition(":")
    if re.search(r"[/?]", user) or re.search(r"@.*[/?]", password):
        # Guessing wrong would send the password to another host.
        raise _invalid("it is unclear which '@' ends the password; write the others as %40")

    address, _, query = rest.partition("?")
    hosts, _, database = address.partition("/")
    params: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        if not equals:
            raise _invalid("each parameter after '?' must be name=value")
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


def _addresses(hosts: str, ports: str) -> tuple[list[str], list[int]]:
    if not hosts:
        return [], [_port(port) for port in ports.split(",") if port]
    specs = hosts.split(",")
    defaults = (ports or os.environ.get("PGPORT") or "5432").split(",")
    if len(defaults) not in (1, len(specs)):
        raise _invalid("give one port, or one for each host")

    names, numbers = [], []
    for index, spec in enumerate(specs):
        if spec.startswith("/") or re.fullmatch(r"[0-9a-f]*(:[0-9a-f]*){2,}", spec, re.I):
            name, port = spec, ""
        elif match := _HOST.fullmatch(spec):
            name, port = unquote(match["ipv6"] or match["name"]), match["port"]
        else:
            raise _invalid("a host must be a name, an address, [an IPv6 address] or a socket path")
        names.append(name or "localhost")
        numbers.append(_port(port or defaults[index % len(defaults)]))
    return names, numbers


def _port(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise _invalid("a port must be a number from 1 to 65535")
    return int(text)


def _tls(params: dict[str, str]) -> dict[str, Any]:
    """Reduce every way to ask for TLS to the strictest `sslmode` that was asked for."""
    modes = []
    for name in ("sslmode", "ssl", "requiressl"):
        if mode := _choice(params, name, (*_SSL_MODES, *_SSL_SYNONYMS), shown=_SSL_MODES):
            modes.append(_SSL_SYNONYMS.get(mode, mode))
    binding = _choice(params, "channel_binding", ("disable", "prefer", "require"))
    accept = _choice(params, "sslaccept", ("strict", "accept_invalid_certs"))

    # asyncpg has no channel binding. Verifying the certificate and the host name shuts out the
    # same man in the middle, so that takes its place.
    if binding == "require" or accept == "strict" or params.get("sslrootcert") == "system":
        if "disable" in modes:
            raise _invalid("it both disables TLS and asks to verify the server")
        modes.append("verify-full")
        params.setdefault("sslrootcert", os.environ.get("PGSSLROOTCERT", "system"))

    if params.get("sslrootcert") == "system":
        del params["sslrootcert"]
        if not any(name.startswith("ssl") for name in params):
            return {"ssl": True}
        # With `ssl=True`, asyncpg would ignore the client certificate and the other parameters.
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise _invalid("this system has no certificate bundle; set sslrootcert to a file")
        params["sslrootcert"] = bundle
    return {"ssl": max(modes, key=_SSL_MODES.index)} if modes else {}


def _choice(
    params: dict[str, str], name: str, valid: tuple[str, ...], shown: tuple[str, ...] = ()
) -> str | None:
    if name not in params:
        return None
    if (value := params.pop(name).lower()) not in valid:
        raise _invalid(f"{name} must be one of {', '.join(shown or valid)}")
    return value


def _number(params: dict[str, str], name: str) -> int | None:
    if name not in params:
        return None
    if not re.fullmatch("[0-9]{1,9}", value := params.pop(name)):
        raise _invalid(f"{name} must be a whole number")
    return int(value)


def _invalid(reason: str) -> DatabaseError:
    # No part of the URL is quoted: in a malformed one, any part may be the password.
    return DatabaseError(f"The database URL cannot be used: {reason}.")
