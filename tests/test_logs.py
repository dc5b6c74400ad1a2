import asyncio
import io
import json
import logging
import subprocess
import sys

import pytest
import structlog
from structlog.testing import capture_logs

from everystep import Engine, Retry, context, step, workflow
from everystep.logs import log, masked, run_logger
from everystep.tools.cli import logs as cli_logs

SECRET = "hunter" + "2"  # in two parts, since a traceback quotes source lines


@pytest.fixture(autouse=True)
def unconfigured():
    structlog.reset_defaults()
    yield
    structlog.reset_defaults()


SET_UPS = {
    "nothing": lambda: None,
    "structlog's defaults": structlog.configure,
    "tracebacks as data": lambda: structlog.configure(
        processors=[structlog.processors.dict_tracebacks, structlog.processors.JSONRenderer()]
    ),
    "the worker's console": lambda: cli_logs.configure("console", "debug"),
    "the worker's JSON": lambda: cli_logs.configure("json", "debug"),
}


def connect(password):
    url = f"postgresql://app:{password}@db/shop"
    raise ConnectionError(f"cannot reach {url}\x1b[2J")


@pytest.mark.parametrize("set_up", SET_UPS)
def test_a_logged_error_shows_its_trace_but_no_secret_and_no_escape(set_up, capsys, caplog):
    SET_UPS[set_up]()
    try:
        connect(SECRET)
    except ConnectionError as error:
        log.exception("first")
        log.error("second", exc_info=error)
        log.error("third", exc_info=sys.exc_info(), error=error, nested={"all": [str(error)]})
    printed = "".join(capsys.readouterr()) + caplog.text
    assert printed.count("in connect") == 3
    assert "postgresql://app:***@db/shop" in printed
    assert SECRET not in printed
    assert "\x1b[2J" not in printed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:s3@db:5432/shop", "postgres://app:***@db:5432/shop"),
        ("redis://:s3@cache and more", "redis://:***@cache and more"),
        ("postgres://app:s/3#x@db/shop", "postgres://app:***@db/shop"),
        ("postgres://app:s@3@db/shop", "postgres://app:***@db/shop"),
        ("postgres://me@corp:s3@db/shop", "postgres://me@corp:***@db/shop"),
        ("postgres://db/shop?password=s3&user=a", "postgres://db/shop?password=***&user=a"),
        ("https://token@example.com/a", "https://***@example.com/a"),
        ("https://app:s/3@example.com/a", "https://app:***@example.com/a"),
        ("with url: /v1?q=1&api_key=s3 (404)", "with url: /v1?q=1&api_key=*** (404)"),
        ("'/a?X-Amz-Signature=s3&sig=s4'", "'/a?X-Amz-Signature=***&sig=***'"),
        ("http://example.com:80/to/a@b.c?page=2", None),
        ("<a>/b?token=s3</a> /b?key=s3\\n", "<a>/b?token=***</a> /b?key=***\\n"),
        ('{"a":"redis://cache:x","b":"a@b.c"}', None),
        ("/pay?idempotency_key=7", None),
        ("postgres://app@db:5432/shop", None),
        ("write to a@example.com, key=7", None),
    ],
)
def test_only_the_credentials_in_a_url_are_masked(text, expected):
    assert masked(text) == (expected or text)


def test_unconfigured_events_go_through_logging_with_their_fields(caplog, capsys):
    caplog.set_level(logging.INFO, "everystep")
    log.debug("too.fine")
    log.info("run.seen", run_id="100%s\nforged", name="می\u200cروم", runs=2)
    (record,) = caplog.records
    assert (record.name, record.levelname, record.runs) == ("everystep", "INFO", 2)
    assert record.getMessage() == "run.seen run_id=100%s\\nforged name=می\u200cروم runs=2"
    assert capsys.readouterr().out == ""


def broken_processor(*_):
    raise RuntimeError("a bug in a processor")


@pytest.mark.parametrize("broken", ["processor", "handler", "stream", "the worker's stream"])
async def test_a_run_goes_on_when_logging_fails(broken, database_url, schema, monkeypatch):
    closed = io.StringIO()
    if broken == "processor":
        structlog.configure(processors=[broken_processor])
    elif broken == "handler":
        monkeypatch.setattr(logging.getLogger("everystep"), "filters", [broken_processor])
    elif broken == "stream":
        structlog.configure(logger_factory=structlog.PrintLoggerFactory(closed))
    else:
        monkeypatch.setattr(sys, "stderr", closed)
        cli_logs.configure("json", "info")
    closed.close()

    @step(retry=Retry(2, delay=0.01))
    async def flaky():
        if broken == "the worker's stream":
            structlog.get_logger().info("a step's own event")
        if context.current().attempt == 1:
            raise ConnectionError
        return "ok"

    @workflow
    async def flow():
        return await flaky()

    async with asyncio.timeout(30), Engine(database_url, schema=schema, workflows=[flow]) as engine:
        assert await engine.run(flow()) == "ok"


def test_a_runs_logger_binds_and_is_silent_when_told():
    silent = [True]
    logger = run_logger(lambda: silent[0], run_id="r").bind(order=7)
    with capture_logs() as logs:
        logger.info("replayed")
        silent[0] = False
        logger.info("paid %d", 5, level="gold")
    assert logs == [
        {"event": "paid 5", "run_id": "r", "order": 7, "level": "gold", "log_level": "info"}
    ]


def test_the_worker_masks_what_the_application_logs(capsys):
    cli_logs.configure("json", "info")
    structlog.get_logger().info(f"GET https://example.com/?api_key={SECRET}")
    assert json.loads(capsys.readouterr().err)["event"] == "GET https://example.com/?api_key=***"


def test_with_nothing_set_up_only_warnings_are_printed_and_to_stderr():
    code = "from everystep.logs import log; log.info('quiet'); log.warning('loud', id='\\x1b[31m')"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (printed.stdout, printed.stderr) == ("", "loud id=\\x1b[31m\n")
