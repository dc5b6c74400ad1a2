"""libpq's keywords as asyncpg's arguments. Each is honoured, or else refused by its name."""

import os
import random
import re
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from everystep.store.libpq import Keywords
from everystep.store.url_parts import addresses, invalid, keywords

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_SSL_SYNONYMS = dict.fromkeys((*_TRUE, "no-verify"), "require") | dict.fromkeys(_FALSE, "disable")
_TARGETS = ("any", "primary", "standby", "prefer-standby", "read-write", "read-only")
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")

# Tuning for other clients, and markers. None bears on security, or on which database is reached.
_IGNORED = re.compile(
    r"supa|schema|connection_limit|pool_\w+|socket_timeout|max_(idle_)?connection_lifetime"
    r"|keepalives\w*|tcp_user_timeout|sslcompression|uselibpqcompat|max_protocol_version"
    r"|client_encoding|async_fallback|prepared_statement_cache_size|workaround|pooler"
)
# What asyncpg lacks, each with the values that ask for nothing.
_UNSUPPORTED = {
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "min_protocol_version": ("3.0",),
    "oauth_client_id": (),
    "oauth_client_secret": (),
    "oauth_issuer": (),
    "oauth_scope": (),
    "require_auth": (),
    "requirepeer": (),
    "scram_client_key": (),
    "scram_server_key": (),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslidentity": (),
    "sslkeylogfile": (),
    "sslsni": ("1",),
}


def connect_options(
    url: str, environment: Mapping[str, str] = os.environ, application: str = ""
) -> dict[str, Any]:
    """Keyword arguments for `asyncpg.connect` or `asyncpg.create_pool`.

    Keywords that are not known here go to the server as settings, and it refuses wrong ones.
    """
    params = Keywords(keywords(url), environment)
    for name in list(params):
        if _IGNORED.fullmatch(name):
            del params[name]
        elif name in _UNSUPPORTED and params.pop(name) not in _UNSUPPORTED[name]:
            problem = f"asyncpg cannot honour {params.origin(name)}"
            raise invalid(f"{problem}; remove it if you can do without it")

    options = _destination(params)
    if seconds := _number(params, "connect_timeout"):
        options["timeout"] = seconds
    if (size := _number(params, "statement_cache_size")) is not None:
        options["statement_cache_size"] = size
    if params.pop("pgbouncer", "").lower() in _TRUE:
        options["statement_cache_size"] = 0
    if name := params.pop("fallback_application_name", application):
        params.setdefault("application_name", name)
    options |= _tls(params, options.get("host", []))
    return {"dsn": f"postgresql://?{urlencode(params)}" if params else "postgresql://", **options}


def says_pooler(url: str) -> bool | None:
    """The URL's `pooler=true` or `pooler=false`."""
    params = Keywords({k: v for k, v in keywords(url).items() if k == "pooler"}, {})
    said = _choice(params, "pooler", _TRUE + _FALSE, shown=("true", "false"))
    return None if said is None else said in _TRUE


def missing_files(options: dict[str, Any]) -> str:
    """The TLS files in these options that do not exist. The ssl module does not name them."""
    params = dict(parse_qsl(urlsplit(options["dsn"]).query))
    named = (name for name in _FILES if name in params and not os.path.exists(params[name]))
    return ", ".join(f"{name}={params[name]}" for name in named)


def _destination(params: Keywords) -> dict[str, Any]:
    hosts, ports = addresses(params.pop("host", ""), params.pop("port", ""))
    if _choice(params, "load_balance_hosts", ("disable", "random")) == "random" and hosts:
        order = random.Random().sample(range(len(hosts)), len(hosts))
        hosts, ports = [hosts[at] for at in order], [ports[at] for at in order]
    target = _choice(params, "target_session_attrs", _TARGETS)
    options = {
        "host": hosts,
        "port": ports,
        "user": params.pop("user", None),
        "password": params.pop("password", None),
        "database": params.pop("dbname", None),
        "target_session_attrs": target or (len(hosts) > 1 and "read-write"),
    }
    return {name: value for name, value in options.items() if value}


def _tls(params: Keywords, hosts: list[str]) -> dict[str, Any]:
    """Reduce every way to ask for TLS to the strictest `sslmode` that was asked for."""
    modes = []
    for name in ("sslmode", "ssl"):
        if mode := _choice(params, name, (*_SSL_MODES, *_SSL_SYNONYMS), shown=_SSL_MODES):
            modes.append(_SSL_SYNONYMS.get(mode, mode))
    if _choice(params, "requiressl", _TRUE + _FALSE, shown=("0", "1")) in _TRUE:
        modes.append("require")

    # asyncpg has no channel binding. Verifying the certificate and the host name shuts out the
    # same man in the middle, so that takes its place.
    binds = _choice(params, "channel_binding", ("disable", "prefer", "require")) == "require"
    if binds and (not hosts or any(host.startswith("/") for host in hosts)):
        raise invalid(f"{params.origin('channel_binding')} needs TLS, which a socket has not")
    asks_to_verify = {
        "channel_binding": binds,
        "sslaccept": _choice(params, "sslaccept", ("strict", "accept_invalid_certs")) == "strict",
        "sslrootcert": params.get("sslrootcert") == "system",
    }
    for name in filter(asks_to_verify.get, asks_to_verify):
        if "disable" in modes:
            raise invalid(f"it disables TLS, but {params.origin(name)} asks to verify the server")
        modes.append("verify-full")
        params.setdefault("sslrootcert", "system")

    if params.get("sslrootcert") == "system":
        del params["sslrootcert"]
        if not any(name.startswith("ssl") for name in params):
            return {"ssl": True}
        # With `ssl=True`, asyncpg would ignore the client certificate and the other parameters.
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise invalid("this system has no certificate bundle; set sslrootcert to a file")
        params["sslrootcert"] = bundle
    return {"ssl": max(modes, key=_SSL_MODES.index)} if modes else {}


def _choice(
    params: Keywords, name: str, valid: tuple[str, ...], shown: tuple[str, ...] = ()
) -> str | None:
    if name not in params:
        return None
    if (value := params.pop(name).lower()) not in valid:
        raise invalid(f"{params.origin(name)} must be one of {', '.join(shown or valid)}")
    return value


def _number(params: Keywords, name: str) -> int | None:
    if name not in params:
        return None
    if not re.fullmatch("[0-9]{1,9}", value := params.pop(name)):
        raise invalid(f"{params.origin(name)} must be a whole number")
    return int(value)
