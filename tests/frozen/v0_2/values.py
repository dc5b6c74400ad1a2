"""The types that 0.2 adds, and a value that is large enough for a blob.

Each is wrapped in a class whose repr is short, and does not depend on a library's version.
"""

import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import attrs
import numpy as np
import pandas as pd
import pytz
from dateutil import tz
from google.protobuf.descriptor_pb2 import FileDescriptorProto


@attrs.frozen
class Part:
    name: str
    _count: int = attrs.field(converter=lambda count: count * 2)


class ShipTime(tzinfo):
    def __init__(self, hours=0):
        self.hours = hours

    def utcoffset(self, moment):
        return timedelta(hours=self.hours)

    def dst(self, moment):
        return None

    def tzname(self, moment):
        return "ship"


def every_value():
    noon = datetime(2020, 7, 1, 12)
    grid = np.arange(6, dtype=">f4").reshape(2, 3)
    return [
        Part("bolt", 2),
        FileDescriptorProto(name="shop.proto", dependency=["money.proto"]),
        *(np.True_, np.int8(-1), np.float32(0.1), np.datetime64("2020-01-01T00:00:00.000000001")),
        *(grid, np.asfortranarray(grid), np.array(["é", "long"]), np.array([{"a": 1}], object)),
        np.array([(1, 1.5)], [("id", "u1"), ("at", "f8")]),
        pd.Timestamp("2020-07-01 12:00:00.000000007", tz="UTC").tz_convert("Europe/Paris"),
        *(pd.Timedelta(-1), pd.NaT),
        pytz.timezone("Europe/Paris").localize(noon),
        *(noon.replace(tzinfo=zone) for zone in (tz.tzoffset("EST", -18000), tz.UTC, ShipTime(3))),
    ]


def _facts(value):
    return type(value), str(value), str(getattr(value, "dtype", "")), type(_zone(value))


def _zone(value):
    return getattr(value, "tzinfo", None)


@dataclass
class Samples:
    values: list

    def __repr__(self):
        pairs = zip(self.values, every_value(), strict=True)
        return f"Samples(changed={[got for got, made in pairs if _facts(got) != _facts(made)]})"


@dataclass
class Scan:
    """Over 256 KiB, in the three forms that a blob keeps apart."""

    text: str
    data: bytes
    pixels: np.ndarray

    def __repr__(self):
        parts = self.text.encode(), self.data, self.pixels.tobytes()
        return f"Scan({self.pixels.shape}, checksum={zlib.crc32(b''.join(parts))})"


def scan(number):
    return Scan(str(number) * 1000, bytes([number]) * 131_072, np.full((256, 256), number, "<u2"))
