import asyncio
import contextlib
import dataclasses
import json
import subprocess
import threading
import traceback
import urllib.error
from datetime import date

import asyncpg
import httpx
import pydantic
import pytest

from everystep.codec import (
    add_note,
    chain,
    decode_error,
    describe_error,
    encode_error,
    error_traceback,
    is_bug,
    is_doubtful,
    restore_error,
)
from everystep.errors import StepAborted, UnstorableValue


class Declined(Exception):
    def __init__(self, *, code, on):
        super().__init__(f"declined with {code}")
        self.code, self.on, self.lock = code, on, threading.Lock()


class Picky(OSError):
    __slots__ = ("level",)

    def __new__(cls, level, other):
        return super().__new__(cls)

    def __init__(self, level, other):
        self.level = level

    def __str__(self):
        return f"level {self.level}"


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int


class Batch(ExceptionGroup):
    def __new__(cls, errors):
        return super().__new__(cls, "batch", errors)


class Order(pydantic.BaseModel):
    count: int = pydantic.Field(1, gt=0)
    name: str = ""
    tags: list[str] = []

    @pydantic.field_validator("name")
    @classmethod
    def refuse(cls, name):
        raise ValueError("no names")


def raised(action):
    try:
        action()
    except BaseException as error:
        return error
    raise AssertionError("nothing was raised")


def throw(error, cause=None):
    raise error from cause


def round_trip(error):
    text = encode_error(error)
    assert b"\0" not in text.encode()
    return decode_error(text)


@pytest.mark.parametrize(
    "error",
    [
        ValueError(),
        ValueError("a\0b\ud800", (1, b"2")),
        KeyError("k"),
        OSError("plain"),
        OSError(2, "missing", "a", None, "b"),
        StopIteration(3),
        Declined(code=5, on=date.min),
        Picky(3, 4),
        FrozenError(7),
        subprocess.CalledProcessError(1, ["ls"], b"out"),
        urllib.error.URLError("refused"),
        raised(lambda: b"\xff".decode()),
        raised(lambda: "\ud800".encode()),
        raised(lambda: json.loads("{")),
        raised(lambda: compile("1 +", "file", "exec")),
        raised(lambda: threading.absent),
        ModuleNotFoundError("no module", name="absent"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_keeps_its_class_message_and_arguments(error):
    back = round_trip(error)
    assert (type(back), str(back), back.args) == (type(error), str(error), error.args)


def test_storable_attributes_are_kept_and_others_are_left_out():
    error = Declined(code=5, on=date.min)
    back = round_trip(error)
    assert (back.code, back.on, hasattr(back, "lock")) == (5, date.min, False)
    assert describe_error(encode_error(error)) == {
        "type": f"{__name__}.Declined",
        "message": "declined with 5",
        "attrs": {"code": 5, "on": date.min},
    }


def test_an_os_error_keeps_its_errno():
    back = round_trip(OSError(2, "missing", "a"))
    assert (type(back), back.errno, back.filename) == (FileNotFoundError, 2, "a")


def test_an_unstorable_argument_still_prints_the_same():
    error = KeyError(threading.Lock())
    back = round_trip(round_trip(error))
    assert (type(back), str(back), repr(back)) == (KeyError, str(error), repr(error))


def test_a_message_built_from_an_unstorable_attribute_is_kept():
    error = Picky(threading.Lock(), 0)
    back = round_trip(round_trip(error))
    assert isinstance(back, Picky)
    assert str(back) == str(error)


def test_an_error_held_by_another_is_kept():
    wrapper = RuntimeError("wrapped")
    wrapper.orig = OSError(2, "missing")
    wrapper.orig.wrapper = wrapper
    assert round_trip(wrapper).orig.errno == 2


def test_an_asyncpg_error_keeps_its_fields():
    error = asyncpg.PostgresError.new({"C": "23505", "M": "duplicate", "D": "id exists", "n": "pk"})
    back = round_trip(error)
    assert (type(back), str(back)) == (asyncpg.UniqueViolationError, str(error))
    assert (back.sqlstate, back.detail, back.constraint_name) == ("23505", "id exists", "pk")


def test_an_httpx_error_keeps_its_response_but_no_credentials():
    request = httpx.Request("POST", "https://example.com/a", headers={"authorization": "hunter2"})
    headers = {"retry-after": "3", "set-cookie": "hunter2"}
    response = httpx.Response(429, json={"why": "slow"}, headers=headers, request=request)
    error = raised(response.raise_for_status)
    assert "hunter2" not in encode_error(error)
    back = round_trip(round_trip(error))
    assert (type(back), str(back)) == (httpx.HTTPStatusError, str(error))
    assert (back.response.status_code, back.response.json()) == (429, {"why": "slow"})
    assert back.response.headers["retry-after"] == "3"
    assert (back.request.method, back.response.url) == ("POST", request.url)


@pytest.mark.parametrize(
    "action",
    [
        lambda: Order(count=0, name="x", tags=[threading.Lock()]),
        lambda: Order.model_validate_json('{"tags": 1}'),
        lambda: Order.model_validate_json("{"),
        lambda: pydantic.TypeAdapter(pydantic.HttpUrl).validate_python("ftp://a"),
        lambda: pydantic.TypeAdapter(pydantic.IPvAnyAddress).validate_python("x"),
    ],
)
def test_a_validation_error_keeps_its_lines(action):
    error = raised(action)
    back = round_trip(error)
    assert (type(back), str(back)) == (pydantic.ValidationError, str(error))
    assert [line["loc"] for line in back.errors()] == [line["loc"] for line in error.errors()]


def test_input_that_a_model_hides_is_not_stored():
    adapter = pydantic.TypeAdapter(int, config={"hide_input_in_errors": True})
    secret = "hunter2"
    error = raised(lambda: adapter.validate_python(secret))
    assert secret not in encode_error(error)
    assert str(round_trip(error)) == str(error)


def test_a_group_matches_the_same_except_star_clauses():
    group = ExceptionGroup("all", [KeyError("k"), Batch([OSError(2, "missing")])])
    back, seen = round_trip(group), []
    assert (str(back), type(back.exceptions[1])) == (str(group), Batch)
    try:
        raise back
    except* KeyError as keys:
        seen.append(keys.exceptions[0].args)
    except* FileNotFoundError as files:
        seen.append(files.exceptions[0].exceptions[0].errno)
    assert seen == [("k",), 2]


def test_a_huge_group_keeps_one_error_of_each_class():
    back = round_trip(ExceptionGroup("all", [*map(ValueError, range(2000)), KeyError()]))
    assert len(back.exceptions) <= 200
    assert back.subgroup(KeyError)


def test_an_exit_or_a_cancellation_is_stored_as_an_abort():
    back = round_trip(SystemExit(3))
    assert (type(back), str(back)) == (StepAborted, "SystemExit: 3")
    group = round_trip(BaseExceptionGroup("all", [asyncio.CancelledError(), KeyError()]))
    assert [type(error) for error in group.exceptions] == [StepAborted, KeyError]
    assert "CancelledError" in str(group.exceptions[0])
    assert describe_error(encode_error(BaseExceptionGroup("", [SystemExit()])))["type"] == (
        "ExceptionGroup"
    )


def test_an_error_that_misbehaves_is_still_stored():
    class Hostile(Exception):
        def __str__(self):
            raise SystemExit

        def __getattr__(self, name):
            raise RuntimeError

    error = Hostile()
    error.__cause__ = error.__context__ = error.itself = error
    assert type(round_trip(error)) is Hostile


def test_a_stored_error_is_bounded():
    wide = ValueError("x" * 1_000_000, *["y" * 50_000] * 200)
    vars(wide).update({f"a{n}": "z" * 50_000 for n in range(200)})
    deep = KeyError()
    for _ in range(300):
        deep = ExceptionGroup("deep", [deep])
    for error in (wide, deep, ExceptionGroup("many", [ValueError("x" * 100_000)] * 300)):
        assert len(encode_error(error)) < 500_000
        assert isinstance(round_trip(error), type(error))


def test_the_first_traceback_shows_when_the_error_is_printed():
    text = encode_error(raised(lambda: throw(ValueError("bad"))))
    back = decode_error(text)
    assert "in throw" in error_traceback(text)
    assert "in throw" in "".join(traceback.format_exception(back))
    assert str(back) == "bad"


def test_an_error_passed_on_keeps_its_first_traceback_its_doubt_and_its_notes():
    error = raised(lambda: int("x"))
    error.add_note("from the child")
    first = encode_error(error, doubt=True)
    passed = decode_error(first)
    passed.add_note("from the parent")
    second = encode_error(raised(lambda: throw(passed)))
    assert error_traceback(second) == error_traceback(first)
    assert is_doubtful(second)
    assert decode_error(second).__notes__ == ["from the child", "from the parent"]


@pytest.mark.parametrize(
    "error",
    [
        TimeoutError(),
        httpx.ReadTimeout("slow"),
        subprocess.TimeoutExpired("ls", 1),
        UnstorableValue("socket"),
        raised(lambda: throw(RuntimeError(), TimeoutError())),
        ExceptionGroup("all", [KeyError(), ExceptionGroup("some", [TimeoutError()])]),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_timeout_or_an_unstorable_result_leaves_doubt(error):
    assert is_doubtful(encode_error(error))


def test_another_error_leaves_no_doubt():
    text = encode_error(ConnectionRefusedError("timeout"))
    assert not is_doubtful(text)
    assert "doubt" not in json.loads(text)


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"type": 1}', '{"classes": ["builtins:SystemExit", "x"]}', '{"args": [{}]}'],
)
def test_damaged_text_still_gives_an_exception(text):
    assert type(decode_error(text)) is Exception
    assert set(describe_error(text)) == {"type", "message", "attrs"}


@pytest.mark.parametrize("cls", [ValueError, Picky, type("Defaulted", (Exception,), {"level": 0})])
def test_an_attribute_that_was_left_out_says_so(cls):
    error = cls(1, 2)
    error.level = error.lock = threading.Lock()
    back = round_trip(round_trip(error))
    for name in ("level", "lock"):
        with pytest.raises(AttributeError, match=f"{name} was left out"):
            getattr(back, name)
    assert isinstance(back, cls) and not hasattr(cls(1, 2), "lock")


def test_a_cause_comes_back_as_its_own_class_and_none_stays_none():
    error = raised(lambda: throw(RuntimeError(), Declined(code=5, on=date.min)))
    for rebuild in (decode_error, restore_error):
        cause = rebuild(encode_error(error)).__cause__
        assert (type(cause), cause.code, cause.__cause__) == (Declined, 5, None)


def test_an_error_raised_from_a_rebuilt_one_still_shows_where_that_began():
    first = restore_error(encode_error(raised(lambda: json.loads("{"))))
    assert "in loads" in error_traceback(encode_error(raised(lambda: throw(KeyError(), first))))


def test_the_mark_of_a_bug_is_kept_when_the_error_is_passed_on():
    assert is_bug(encode_error(restore_error(encode_error(KeyError(), bug=True))))
    assert not is_bug(encode_error(KeyError()))


def test_a_chain_gives_each_error_once_and_the_nearest_first():
    cause, context, member = KeyError(), OSError(), ValueError()
    group = ExceptionGroup("", [member, cause])
    group.__cause__, group.__context__, cause.__cause__ = cause, context, group
    assert list(chain(group)) == [group, cause, context, member]


def frozen_errors():
    class Sealed(Exception):
        def __setattr__(self, name, value):
            raise TypeError("sealed")

    @dataclasses.dataclass(frozen=True, slots=True)
    class Slotted(Exception):
        code: int

    return [
        dataclasses.dataclass(frozen=True)(type("Frozen", (Exception,), {}))(),
        Sealed(),
        Slotted(1),
    ]


@contextlib.contextmanager
def managed():
    yield


def leave_manager(error):
    with managed():
        raise error


@pytest.mark.parametrize("index", range(3))
def test_a_frozen_error_takes_notes_and_leaves_context_managers(index):
    error = frozen_errors()[index]
    add_note(error, "also")
    back = restore_error(encode_error(raised(lambda: leave_manager(error))))
    assert (type(back), back.__notes__) == (type(error), ["also"])
    assert raised(lambda: leave_manager(back)) is back
    with pytest.raises((TypeError, dataclasses.FrozenInstanceError)):
        back.code = 2
