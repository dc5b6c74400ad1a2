import os
import ssl
from urllib.parse import quote

import asyncpg
import pydantic
import pytest
import sqlalchemy
from support.network import Target
from support.proxy import Proxy
from support.sql import fetchval

from everystep.errors import DatabaseError
from everystep.store.url import connect_options
from everystep.store.url_parts import redacted, url_text

URL = "postgresql://ann:hunter2@db:6543/shop"
PLAIN = {
    "dsn": "postgresql://",
    "host": ["db"],
    "port": [6543],
    "user": "ann",
    "password": "hunter2",
    "database": "shop",
}


@pytest.fixture(autouse=True)
def no_libpq_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    "url",
    [
        URL,
        URL.replace("postgresql", "postgres"),
        URL.replace("postgresql", "postgresql+asyncpg"),
        URL.replace("postgresql", "postgresql+psycopg2"),
        f' "{URL}"\n',
        "postgresql://db:6543/shop?user=ann&password=hunter2",
        f"{URL}?supa=base-pooler.x&schema=public&connection_limit=1&keepalives_idle=5",
        f"{URL}?channel_binding=prefer&gssencmode=disable&connect_timeout=0",
    ],
)
def test_pasted_forms_mean_the_same(url):
    assert connect_options(url) == PLAIN


@pytest.mark.parametrize("password", ["p@ss", "a/b", "a?b=c", "a#b", "a:b", "5%", "[a] +é", "1/2"])
def test_a_password_may_be_escaped_or_not(password):
    for written in password, quote(password, safe=""):
        url = URL.replace("hunter2", written)
        assert connect_options(url) == PLAIN | {"password": password}
        assert redacted(url) == "postgresql://ann:***@db:6543/shop"


@pytest.mark.parametrize(
    ("address", "hosts", "ports"),
    [
        ("/shop?host=/run/my%20pg", ["/run/my pg"], [5432]),
        ("%2Frun%2Fpg:5433/shop", ["/run/pg"], [5433]),
        ("/shop?host=/cloudsql/project:region:db", ["/cloudsql/project:region:db"], [5432]),
        ("localhost:5433/shop?host=/run/pg", ["/run/pg"], [5433]),
        ("[::1]:5433/shop", ["::1"], [5433]),
        ("/shop?host=::1", ["::1"], [5432]),
        ("a:1,b/shop", ["a", "b"], [1, 5432]),
        ("/shop?host=a:1&host=b:2", ["a", "b"], [1, 2]),
        ("/shop?host=a,b&port=1,2", ["a", "b"], [1, 2]),
    ],
)
def test_hosts_are_found_and_several_mean_the_writable_one(address, hosts, ports):
    options = connect_options(f"postgresql://ann@{address}")
    assert (options["host"], options["port"]) == (hosts, ports)
    assert options.get("target_session_attrs") == ("read-write" if len(hosts) > 1 else None)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("sslmode=verify-ca", {"ssl": "verify-ca"}),
        ("ssl=true", {"ssl": "require"}),
        ("ssl=true&sslmode=prefer", {"ssl": "require"}),
        ("sslmode=require&channel_binding=require", {"ssl": True}),
        ("sslrootcert=system", {"ssl": True}),
        ("sslaccept=strict", {"ssl": True}),
        (
            "channel_binding=require&sslrootcert=ca.pem",
            {"ssl": "verify-full", "dsn": "postgresql://?sslrootcert=ca.pem"},
        ),
        ("connect_timeout=7", {"timeout": 7}),
        ("pgbouncer=true", {"statement_cache_size": 0}),
        ("target_session_attrs=primary", {"target_session_attrs": "primary"}),
        ("user=ann@corp", {"user": "ann@corp"}),
    ],
)
def test_parameters_are_translated(query, expected):
    assert connect_options(f"{URL}?{query}") == PLAIN | expected


def test_a_client_certificate_is_kept_beside_the_system_roots(monkeypatch):
    paths = ssl.get_default_verify_paths()._replace(cafile="roots")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    options = connect_options(f"{URL}?sslrootcert=system&sslcert=me")
    assert options["dsn"] == "postgresql://?sslcert=me&sslrootcert=roots"
    assert options["ssl"] == "verify-full"


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("", "must look like"),
        ("mysql://ann:hunter2@db/shop", "must look like"),
        (f"psql '{URL}'", "must look like"),
        (f"{URL}?sslmode=", "sslmode must be"),
        ("host=db password=hunter2", "must look like"),
        ("postgresql://ann:hunter2/shop", "port"),
        ("postgresql://ann:hunter2@db:99999", "port"),
        ("postgresql://ann:hunter2@[::1/shop", "host"),
        ("postgresql://ann:hunter2@db/shop?note=a@b", "%40"),
        (f"{URL}?hunter2", "name=value"),
        (f"{URL}?sslmode=strict", "verify-full"),
        (f"{URL}?connect_timeout=soon", "whole number"),
        (f"{URL}?gssencmode=require", "gssencmode"),
        (f"{URL}?require_auth=scram-sha-256", "require_auth"),
        (f"{URL}?sslmode=disable&channel_binding=require", "disables TLS"),
    ],
)
def test_a_wrong_url_fails_in_one_line_without_the_password(url, reason):
    with pytest.raises(DatabaseError, match=reason) as caught:
        connect_options(url)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value) + redacted(url)


def test_secrets_in_parameters_are_redacted():
    url = "postgres://db/shop?password=hunter2&sslpassword=hunter2&sslmode=require"
    assert redacted(url) == "postgresql://db/shop?sslmode=require"


async def test_settings_reach_the_server_and_unknown_ones_are_refused(database_url):
    async with Proxy(database_url) as proxy:
        assert await fetchval(f"{proxy.url}&options=-c%20work_mem%3D7MB", "SHOW work_mem") == "7MB"
        with pytest.raises(asyncpg.UndefinedObjectError, match="sslmod"):
            await fetchval(f"{proxy.url}&sslmod=require", "SELECT 1")


async def test_asyncpg_accepts_the_options_for_a_pool(database_url):
    async with asyncpg.create_pool(**connect_options(database_url), min_size=1) as pool:
        assert await pool.fetchval("SELECT current_user") == Target(database_url).user


@pytest.mark.parametrize(
    "wrap",
    [
        sqlalchemy.make_url,
        pydantic.PostgresDsn,
        pydantic.AnyUrl,
        pydantic.SecretStr,
        lambda url: pydantic.Secret[pydantic.PostgresDsn](pydantic.PostgresDsn(url)),
    ],
)
def test_a_url_object_gives_its_real_password(wrap):
    url = wrap(URL.replace("hunter2", "a%40b%2F%20c+"))
    assert connect_options(url_text(url)) == PLAIN | {"password": "a@b/ c+"}


@pytest.mark.parametrize("wrong", [URL.encode(), 5432, {"host": "db"}])
def test_what_is_no_url_is_refused_by_its_type(wrong):
    with pytest.raises(TypeError, match=f"not {type(wrong).__name__}$"):
        url_text(wrong)


@pytest.mark.parametrize(
    ("variable", "value", "keyword"),
    [
        ("PGCHANNELBINDING", "require", "channel_binding"),
        ("PGSSLROOTCERT", "system", "sslrootcert"),
        ("PGSSLMODE", "verify-ca", "sslmode"),
        ("PGREQUIRESSL", "1", "requiressl"),
        ("PGOPTIONS", "-cwork_mem=7MB", "options"),
        ("PGAPPNAME", "shop", "application_name"),
        ("PGTZ", "UTC", "timezone"),
        ("PGCONNECT_TIMEOUT", "7", "connect_timeout"),
        ("PGTARGETSESSIONATTRS", "primary", "target_session_attrs"),
    ],
)
def test_a_libpq_variable_means_what_its_keyword_does(variable, value, keyword):
    from_url = connect_options(f"{URL}?{keyword}={value}")
    assert connect_options(URL, {variable: value}) == from_url != PLAIN


@pytest.mark.parametrize(
    "setting",
    [
        "PGREQUIREAUTH=scram-sha-256",
        "PGGSSENCMODE=require",
        "PGGSSDELEGATION=1",
        "PGHOSTADDR=127.0.0.2",
        "PGREQUIREPEER=postgres",
        "PGSSLCRLDIR=revoked",
        "PGSSLCERTMODE=require",
        "PGSSLSNI=0",
        "PGMINPROTOCOLVERSION=3.2",
        "PGSSLMODE=strict",
        "PGCHANNELBINDING=yes",
        "PGSERVICE=unknown",
    ],
)
def test_a_libpq_variable_that_cannot_be_honoured_is_refused_by_name(setting):
    variable, value = setting.split("=")
    with pytest.raises(DatabaseError, match=variable):
        connect_options(URL, {variable: value})


def test_channel_binding_is_never_dropped_for_want_of_tls():
    for url in f"{URL}?sslmode=disable", "postgresql:///shop?host=/run/pg":
        with pytest.raises(DatabaseError, match="PGCHANNELBINDING"):
            connect_options(url, {"PGCHANNELBINDING": "require"})


def test_the_url_beats_the_service_file_which_beats_the_environment(tmp_path):
    (tmp_path / ".pg_service.conf").write_text("[other]\nhost=no\n")
    (tmp_path / "pg_service.conf").write_text(
        "# ours\n[shop]\nhost=db\n  dbname=shop\nuser=bob\npassword=100%#=\n"
    )
    environment = {"HOME": str(tmp_path), "PGSYSCONFDIR": str(tmp_path), "PGSERVICE": "shop"}
    environment |= {"PGHOST": "elsewhere", "PGDATABASE": "another", "PGPORT": "6543"}
    assert connect_options("postgresql://ann@", environment) == PLAIN | {"password": "100%#="}
    assert connect_options("postgresql://?service=other", environment)["host"] == ["no"]
    assert connect_options("postgresql://:1", environment)["port"] == [1]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[shop]\nrequire_auth=md5", "require_auth in the service 'shop'"),
        ("password=hunter2", "is not .name. and"),
        (None, "No such file"),
    ],
)
def test_a_service_file_that_cannot_be_used_is_refused(tmp_path, text, reason):
    if text:
        (tmp_path / "services").write_text(text)
    with pytest.raises(DatabaseError, match=reason) as caught:
        connect_options(f"{URL}?service=shop", {"PGSERVICEFILE": str(tmp_path / "services")})
    assert "hunter2" not in str(caught.value)
