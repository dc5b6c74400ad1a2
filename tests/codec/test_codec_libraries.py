import functools
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

import attrs
import numpy as np
import pandas as pd
import pytest
import pytz
from dateutil import tz
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from numpy.typing import NDArray

from everystep import InvalidPayload, UndecodableValue, UnstorableValue, codec
from everystep.codec import Allowed, convert, decode, encode, fine_digest
from everystep.tools.presentation.values import spelled


def again(value):
    return decode(encode(value))


def digest(value):
    return fine_digest((value,), {})


# attrs


@attrs.frozen(cache_hash=True)
class Part:
    name: str
    _count: int = attrs.field(default=1, converter=lambda count: count * 2)


@attrs.define
class Box:
    parts: list[Part]
    label: str = ""

    @functools.cached_property
    def lock(self):
        return object()


def test_an_attrs_class_comes_back_without_running_its_converters():
    part = Part("bolt", 2)
    hash(part)
    assert "hash" not in encode(part)
    assert again(Box([part])) == Box([part])
    assert again({part}) == {part}


def test_an_attrs_class_can_gain_fields(modules):
    source = "import attrs\n@attrs.define\nclass Order:\n    n: int\n"
    text = encode(modules.load("shop", source).Order(2))
    more = "    twice: int = attrs.Factory(lambda self: 2 * self.n, takes_self=True)\n"
    shop = modules.load("shop", source + more + "    notes: list = attrs.Factory(list)")
    assert decode(text) == shop.Order(2, 4, [])


# numpy

GRID = np.arange(24, dtype="f4").reshape(2, 3, 4)
RECORDS = np.array(
    [(1, [1.5, 2], (b"ab", "2024-01-01"))] * 3,
    np.dtype([("id", "u1"), ("at", ">f8", 2), ("more", [("s", "S2"), ("d", "M8[D]")])], align=True),
)
ARRAYS = {
    **{code: np.arange(6).astype(code) for code in ("?", "i1", ">u4", "<i8", "f2", ">c16", "g")},
    "special": np.array([np.nan, np.inf, -0.0]),
    "grid": GRID,
    "fortran": np.asfortranarray(GRID),
    "strided": GRID[::-1, :, ::2],
    "transposed": GRID.transpose(1, 0, 2),
    "broadcast": np.broadcast_to(np.arange(2), (3, 2)),
    "no dimensions": np.array(7),
    "empty": np.empty((0, 3)),
    "times": np.array(["2024-01-01T00:00:00.000000001", "NaT"], "M8[ns]"),
    "durations": np.array([1, 2], "m8[15m]"),
    "text": np.array(["é", "long"]),
    "any text": np.array(["é", "long" * 20], "T"),
    "objects": np.array([[{"a": 1}, None], [(1, 2), [3]]], object),
    "records": RECORDS,
    "fields out of order": RECORDS[["more", "id"]],
    "read-only": np.frombuffer(b"abcd", "u2"),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("offloads", [False, True])
def test_an_array_comes_back_with_its_dtype_and_shape(name, offloads):
    array = ARRAYS[name]
    if offloads and array.size:
        array = np.broadcast_to(array, (2000, *array.shape))
    [back, _] = decode(encode([array, bytes(300_000)], Allowed(large=offloads)))
    assert (type(back), back.dtype, back.shape) == (np.ndarray, array.dtype, array.shape)
    np.testing.assert_array_equal(back, array)
    assert back.flags.writeable
    assert back.flags.fnc == array.flags.fnc
    assert spelled(again(ARRAYS[name])) == spelled(ARRAYS[name])


SCALARS = [
    *(np.True_, np.int8(-1), np.uint64(2**64 - 1), np.float16(0.1), np.float32(0.1)),
    *(np.float64("inf"), np.longdouble(1) / 3, np.complex64(1 + 2j), np.str_("é\0")),
    *(np.bytes_(b"a\0"), np.str_(""), np.datetime64("2024-01-01T00:00:00.000000001")),
    *(np.datetime64("2024"), np.timedelta64(3, "W"), np.void(b"ab"), RECORDS[0]),
    *(pd.Timestamp("2024-01-01 00:00:00.000000001"), pd.Timestamp("1500-01-01").as_unit("s")),
    pd.Timestamp("2024-10-27 01:30:00.000000007", tz="UTC").tz_convert("Europe/Paris"),
    pd.Timestamp("2024-10-27 00:30:00.000000007", tz="UTC").tz_convert("Europe/Paris"),
    pd.Timestamp("2024-10-27 01:30:00.000000007", tz="UTC").tz_convert("dateutil/Europe/Paris"),
    pd.Timestamp("2024-10-27 01:30", tz="UTC").tz_convert(pytz.timezone("Europe/Paris")),
    *(pd.Timestamp.min, pd.Timestamp.max, pd.Timedelta(-1), pd.Timedelta(1, "D").as_unit("s")),
]


@pytest.mark.parametrize("value", SCALARS, ids=repr)
def test_a_scalar_comes_back_as_its_own_type(value):
    back = again(value)
    assert (type(back), repr(back), back) == (type(value), repr(value), value)
    assert getattr(back, "unit", None) == getattr(value, "unit", None)
    assert spelled(back)


def test_missing_times_come_back():
    assert again(pd.NaT) is pd.NaT
    assert np.isnat(again(np.datetime64("NaT", "s")))


@pytest.mark.parametrize(
    "value",
    [np.ma.array([1], mask=[True]), np.zeros(1, [("a", "O")]), np.array([object()])],
    ids=["masked", "records of objects", "unstorable item"],
)
def test_an_array_that_would_not_come_back_whole_is_refused(value):
    with pytest.raises(UnstorableValue):
        encode(value)


def test_stored_bytes_are_never_taken_for_pointers():
    text = encode(np.array([1], "i8")).replace("<i8", "O")
    with pytest.raises(UndecodableValue):
        decode(text)


def test_the_gaps_between_fields_are_not_stored():
    dtype = np.dtype([("a", "u1"), ("b", "u8")], align=True)
    noisy = np.frombuffer(bytearray(b"\xff" * 16), dtype)
    noisy["a"] = noisy["b"] = 0
    assert encode(noisy) == encode(np.zeros(1, dtype))


# protobuf

FILE = FileDescriptorProto(name="a.proto", dependency=["b"], options={"java_package": "c"})


def test_a_message_keeps_even_the_fields_that_its_class_does_not_know():
    assert again([FILE]) == [FILE]
    older = Empty.FromString(FILE.SerializeToString())
    assert FileDescriptorProto.FromString(again(older).SerializeToString()) == FILE


def test_a_message_whose_class_is_not_loaded_is_named():
    with pytest.raises(UndecodableValue, match=r"shop\.Order is not loaded"):
        decode(encode(FILE).replace(FILE.DESCRIPTOR.full_name, "shop.Order"))


def test_a_step_gets_its_own_copy_of_a_message():
    [copy], _ = codec.isolate((FILE,), {})
    copy.options.java_package = "changed"
    assert FILE.options.java_package == "c"


# Zones


class Seasonal(tzinfo):
    def __init__(self, hours, extra=None):
        self.hours, self.extra = hours, extra

    def utcoffset(self, when):
        return when and timedelta(hours=self.hours + (when.month > 6))

    def dst(self, when):
        return None

    def tzname(self, when):
        return "Here"


AMBIGUOUS = datetime(2024, 10, 27, 2, 30)
PARIS = pytz.timezone("Europe/Paris")
ZONED = [
    *(PARIS.localize(AMBIGUOUS, is_dst=is_dst) for is_dst in (True, False)),
    *(
        AMBIGUOUS.replace(tzinfo=zone, fold=fold)
        for fold in (0, 1)
        for zone in (
            *(PARIS, pytz.utc, pytz.timezone("Etc/GMT+3"), pytz.FixedOffset(90)),
            *(tz.gettz("Europe/Paris"), tz.UTC, tz.tzoffset("X", 3600), Seasonal(2)),
        )
    ),
]


@pytest.mark.parametrize("value", ZONED)
def test_a_datetime_keeps_its_zone_and_its_fold(value):
    back = again(value)
    assert type(back.tzinfo) is type(value.tzinfo)
    assert (back.isoformat(), back.fold) == (value.isoformat(), value.fold)
    assert back.tzname() == value.tzname()
    spring = timedelta(days=180)
    assert (back + spring).isoformat() == (value + spring).isoformat()
    assert again(value.timetz()).utcoffset() == value.timetz().utcoffset()


@pytest.mark.parametrize("zone", [Seasonal(2, object()), tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3")])
def test_a_zone_that_cannot_be_made_again_leaves_the_same_moment_and_name(zone):
    value = datetime(2024, 8, 1, tzinfo=zone)
    back = again(value)
    assert (back, back.isoformat(), back.tzname()) == (value, value.isoformat(), value.tzname())


def test_a_zone_whose_class_has_gone_leaves_the_same_moment():
    value = datetime(2024, 8, 1, tzinfo=Seasonal(2))
    assert decode(encode(value).replace("Seasonal", "Gone")) == value


def test_a_time_whose_zone_gives_no_offset_and_cannot_be_kept_is_refused():
    with pytest.raises(UnstorableValue, match="zone"):
        encode(time(1, tzinfo=Seasonal(2, object())))


def test_a_start_attaches_to_one_whose_zone_was_stored_as_an_offset():
    prints = {codec.fingerprint(encode(AMBIGUOUS.replace(tzinfo=z))) for z in (UTC, pytz.utc)}
    assert len(prints) == 1


# As arguments, in annotations and in errors

CHANGES = [
    (GRID, GRID + (GRID == 7)),
    (GRID, GRID.reshape(4, 3, 2)),
    (np.zeros(2, "i4"), np.zeros(2, "f4")),
    (np.float64(1), np.float64(2)),
    (pd.Timestamp(1), pd.Timestamp(2)),
    (FILE, FileDescriptorProto(name="b.proto")),
    (Part("a"), Part("b")),
    (np.zeros(3_000_000), np.ones(3_000_000)),
]


@pytest.mark.parametrize(("value", "other"), CHANGES, ids=lambda each: type(each).__name__)
def test_a_digest_outlasts_storing_and_notices_a_change(value, other):
    assert digest(value) == digest(decode(encode(value, Allowed(large=True)))) != digest(other)


def test_a_digest_ignores_the_layout_of_an_array():
    assert digest(GRID) == digest(np.asfortranarray(GRID))


@pytest.mark.parametrize("value", [GRID, np.int64(1), FILE, Part("a")], ids=type)
def test_the_digest_that_older_runs_have_is_unchanged(value):
    assert codec.digest((value,), {}) == codec.digest((object(),), {})


@dataclass
class Reading:
    at: pd.Timestamp
    values: NDArray[np.float32]
    mean: np.float64
    box: Box
    field: FieldDescriptorProto


def test_plain_data_converts_by_annotation():
    plain = {
        "at": "2024-01-01T00:00:00.000000001Z",
        "values": [[1, 2.5]],
        "mean": 2,
        "box": {"parts": [{"name": "bolt"}]},
        "field": {"name": "id", "number": 1},
    }
    reading = convert(plain, Reading)
    assert reading.at == pd.Timestamp(plain["at"])
    assert (reading.values.dtype, reading.values.tolist()) == (np.float32, [[1, 2.5]])
    assert repr(reading.mean) == repr(np.float64(2))
    assert (type(reading.box.parts[0]), reading.box.parts[0].name) == (Part, "bolt")
    assert reading.field == FieldDescriptorProto(name="id", number=1)
    assert convert(GRID, NDArray[np.floating]) is GRID
    assert type(convert(np.int64(1), int)) is int


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        *((1.5, np.int32), (300, np.uint8), ("1", np.float64), (None, np.float64)),
        *(("a", np.ndarray), (["a"], NDArray[np.int8]), ("soon", pd.Timestamp)),
        *(({"nope": 1}, FieldDescriptorProto), ({"label": "a"}, Box)),
    ],
)
def test_data_that_does_not_fit_its_annotation_is_refused(value, annotation):
    with pytest.raises(InvalidPayload):
        convert(value, annotation)


def test_an_error_keeps_such_attributes_without_their_credentials():
    error, request = ValueError("bad"), Struct()
    request.update({"password": "hunter2hunter2", "user": "ann"})
    kept = [np.float32(1.5), pd.Timestamp(1, tz=ZoneInfo("Asia/Tokyo")), Part("a"), FILE, ZONED[0]]
    error.kept, error.grid, error.request = kept, GRID, request
    back = codec.decode_error(codec.encode_error(error))
    assert back.kept == kept
    np.testing.assert_array_equal(back.grid, GRID)
    assert dict(back.request) == {"password": "***", "user": "ann"}


def test_a_library_is_imported_only_for_a_value_of_its_own():
    program = f"""
import dataclasses, datetime, sys
import structlog  # it imports rich, which imports attrs
sys.modules.pop("attr", None)
from everystep import Engine, codec
import everystep.tools.presentation.values

@dataclasses.dataclass
class Row:
    at: datetime.datetime

row = codec.convert({{"at": "2024-01-01T00:00:00Z"}}, Row)
codec.decode(codec.encode([row, b"a" * 300_000], codec.Allowed(large=True)))
codec.fine_digest((row, object()), {{}})
libraries = {{"attr", "numpy", "pandas", "google.protobuf", "pytz", "dateutil", "obstore"}}
assert not libraries & sys.modules.keys()
assert codec.decode({encode(np.float32(2))!r}) == 2
assert libraries & sys.modules.keys() == {{"numpy"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)
