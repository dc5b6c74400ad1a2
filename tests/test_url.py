import ssl
from urllib.parse import quote

import asyncpg
import pytest
from support.network import Target
from support.proxy import Proxy
from support.sql import fetchval

from everystep.errors import DatabaseError
from everystep.store.url import connect_options, redacted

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
    for name in "PGPORT", "PGSSLROOTCERT", "PGTARGETSESSIONATTRS":
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "url",
    [
        URL,
        URL.replace("postgresql", "postgres"),
        URL.replace("postgresql", "postgresql+asyncpg"),
        URL.replace("postgresql", "postgresql+psycopg2"),
        f' "{URL}"\n',
        f"psql '{URL}'",
        f'DATABASE_URL="{URL}"',
        "jdbc:postgresql://db:6543/shop?user=ann&password=hunter2",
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
