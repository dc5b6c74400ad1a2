"""Codecs for the types of numpy, pandas and protobuf.

None of those is imported until a value of its own is met: one that the program has, or has stored.
"""

import importlib
from typing import Any, get_args, get_origin
from weakref import WeakValueDictionary

from everystep.codec import arrays
from everystep.codec.codec import Codec
from everystep.codec.loaded import derives_from, loaded_class

# Classes that were made from a descriptor pool other than the default one cannot be looked up.
_message_classes: WeakValueDictionary[str, type] = WeakValueDictionary()


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _protobuf(module: str) -> Any:
    return importlib.import_module(f"google.protobuf.{module}")


def is_message(cls: type) -> bool:
    return derives_from(cls, "google.protobuf.message", "Message")


def _load_timestamp(moment: Any, nanosecond: int, unit: str) -> Any:
    stamp = _pandas().Timestamp(moment, nanosecond=nanosecond or None)
    return stamp.as_unit(unit)


def _message_extras(message: Any) -> dict[str, Any]:
    _message_classes[name := message.DESCRIPTOR.full_name] = type(message)
    return {"type": name}


def _message_fields(message: Any) -> Any:
    return _protobuf("json_format").MessageToDict(message, preserving_proto_field_name=True)


def _load_message(data: Any, type: str) -> Any:
    try:
        descriptor = _protobuf("descriptor_pool").Default().FindMessageTypeByName(type)
        cls = _protobuf("message_factory").GetMessageClass(descriptor)
    except KeyError:
        if (cls := _message_classes.get(type)) is None:
            raise LookupError(f"{type} is not loaded; import its _pb2 module") from None
    return cls.FromString(data) if isinstance(data, bytes) else _parse_message(data, cls)


def _parse_message(fields: Any, cls: Any) -> Any:
    return _protobuf("json_format").ParseDict(fields, cls())


_TIMESTAMP = Codec(
    "pandas.timestamp",
    lambda stamp: stamp.to_pydatetime(warn=False),
    _load_timestamp,
    lambda stamp: {"nanosecond": stamp.nanosecond, "unit": stamp.unit},
)
_TIMEDELTA = Codec(
    "pandas.timedelta",
    lambda delta: delta.to_timedelta64(),
    lambda delta: _pandas().Timedelta(delta),
)
_NAT = Codec("pandas.nat", lambda _: None, lambda _: _pandas().NaT)
# The wire format keeps the fields that this version of a message does not know.
_MESSAGE = Codec(
    "protobuf",
    lambda message: message.SerializePartialToString(deterministic=True),
    _load_message,
    _message_extras,
    dump_for_masking=_message_fields,
)
LIBRARY_BY_TAG = {
    codec.tag: codec
    for codec in (arrays.ARRAY, arrays.SCALAR, _TIMESTAMP, _TIMEDELTA, _NAT, _MESSAGE)
}
_PANDAS = (
    ("pandas", "Timestamp", _TIMESTAMP),
    ("pandas", "Timedelta", _TIMEDELTA),
    ("pandas._libs.tslibs.nattype", "NaTType", _NAT),
)


def library_codec(cls: type) -> Codec | None:
    if arrays.is_array(cls):
        return arrays.ARRAY
    if arrays.is_scalar(cls):
        return arrays.SCALAR
    if is_message(cls):
        return _MESSAGE
    return next((codec for *place, codec in _PANDAS if cls is loaded_class(*place)), None)


def to_plain(value: Any) -> Any:
    """A value of one of these libraries, for people to read."""
    if is_message(type(value)):
        return _message_fields(value)
    if not hasattr(value, "dtype"):
        return str(value.isoformat())
    # Python has no type for a time in nanoseconds, nor for a long double.
    return (value.astype(str) if value.dtype.char in "mMgG" else value).tolist()


def from_plain(value: Any, target: Any) -> Any:
    """Plain data as the annotated type of one of these libraries, or else `NotImplemented`."""
    cls = get_origin(target) or target
    cls = get_origin(getattr(cls, "__value__", None)) or cls  # `NDArray` may be an alias
    codec = library_codec(cls) if isinstance(cls, type) else None
    if codec is _MESSAGE:
        return _parse_message(value, cls)
    if codec is arrays.ARRAY and (isinstance(value, list | tuple) or type(value) is cls):
        return arrays.from_items(value, _item_type(target))
    if codec is arrays.SCALAR and not isinstance(value, list | tuple | dict):
        return arrays.from_items(value, cls)[()]
    if codec in (_TIMESTAMP, _TIMEDELTA) and value is not None:
        return cls(value)
    return NotImplemented


def _item_type(target: Any) -> Any:
    """The `float32` of `NDArray[float32]`."""
    if isinstance(target, type) and arrays.is_scalar(target):
        return target
    return next(filter(None, map(_item_type, get_args(target))), None)
