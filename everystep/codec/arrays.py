"""Codecs for numpy's arrays and scalars: a dtype, a shape and the raw data."""

import importlib
from functools import partial
from typing import Any
from zlib import crc32

from everystep.codec.buffers import Binary, filled
from everystep.codec.codec import Codec
from everystep.codec.loaded import derives_from, loaded_class

# The items of these kinds of dtype are pointers: to objects, and to strings of any length.
_BY_ITEM = "OT"
_MAX_SUMMED = 16 * 2**20
_SAMPLED_ITEMS = 4096


def _numpy() -> Any:
    return importlib.import_module("numpy")


def is_array(cls: type) -> bool:
    """Is this exactly `ndarray`? A subclass, such as a masked array, holds more than is stored."""
    return cls is loaded_class("numpy", "ndarray")


def is_scalar(cls: type) -> bool:
    return derives_from(cls, "numpy", "generic") and cls.__module__ == "numpy"


def is_view_of_bytes(array: Any) -> bool:
    """Whether its data can never change, as in an array of a large value."""
    return not array.flags.writeable and type(_owner(array)) is bytes


def _owner(array: Any) -> Any:
    while isinstance(array, _numpy().ndarray) and array.base is not None:
        array = array.base
    return array.obj if type(array) is memoryview else array


def _describe(dtype: Any) -> Any:
    """A dtype as plain data. `dtype.descr` cannot tell of fields that are out of order."""
    if dtype.subdtype:
        return [_describe(dtype.base), list(dtype.shape)]
    if dtype.names is None:
        return dtype.str
    fields = [dtype.fields[name] for name in dtype.names]
    return {
        "names": list(dtype.names),
        "formats": [_describe(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] if field[2:] else None for field in fields],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def _dtype(described: Any) -> Any:
    if isinstance(described, list):
        described = _dtype(described[0]), tuple(described[1])
    elif isinstance(described, dict):
        described = described | {"formats": [_dtype(each) for each in described["formats"]]}
    return _numpy().dtype(described)


def _stored_dtype(dtype: Any) -> Any:
    if dtype.kind == "O":
        return "O"
    if dtype.kind == "T" and dtype == _numpy().dtype("T"):
        return "T"
    if dtype.hasobject or _dtype(described := _describe(dtype)) != dtype:
        raise ValueError(f"its dtype, {dtype}, is not one of plain data")
    return described


def _order(array: Any) -> str:
    return "F" if array.flags.fnc and array.dtype.kind not in _BY_ITEM else "C"


def _data(array: Any) -> bytes:
    """The array's raw bytes. This avoids `tobytes`, which holds the GIL throughout."""
    owner = _owner(array)
    if type(owner) is bytes and array.flags.forc and array.nbytes == len(owner):
        return owner

    def fill(view: memoryview) -> None:
        _assign(_numpy().ndarray(array.shape, array.dtype, view, order=_order(array)), array)

    return filled(array.nbytes, fill)


def _assign(target: Any, source: Any) -> None:
    """Copy field by field, since the gaps between fields may hold anything that was in memory."""
    if source.dtype.names is None:
        target[...] = source
    for name in source.dtype.names or ():
        _assign(target[name], source[name])


def _dump_array(array: Any) -> Any:
    if array.dtype.kind in _BY_ITEM:
        return array.ravel().tolist()
    return Binary(array.nbytes, partial(_data, array))


def _array_extras(array: Any) -> dict[str, Any]:
    extras = {"dtype": _stored_dtype(array.dtype), "shape": list(array.shape)}
    return extras | {"order": "F"} if _order(array) == "F" else extras


def _load_array(data: Any, dtype: Any, shape: list[int], order: str = "C") -> Any:
    """Rebuild an array. If `data` is a `memoryview`, the array shares it instead of copying."""
    numpy, dtype = _numpy(), _dtype(dtype)
    if dtype.hasobject:  # never from raw data, which would be taken for pointers
        array = numpy.empty(len(data), dtype)
        for index, item in enumerate(data):
            array[index] = item
        return array.reshape(shape)
    array = numpy.ndarray(shape, dtype, data, order=order)
    return array if type(data) is memoryview else array.copy(order)


def _dump_scalar(scalar: Any) -> Any:
    kind = scalar.dtype.kind
    if kind in "US":
        return str.__str__(scalar) if kind == "U" else bytes(memoryview(scalar))
    if kind in "mM":
        return int(scalar.astype("int64"))
    if type(item := scalar.item()) in (bool, int, float, complex):
        return item
    return _data(_numpy().asarray(scalar))


def _load_scalar(item: Any, dtype: Any) -> Any:
    numpy, dtype = _numpy(), _dtype(dtype)
    if dtype.kind in "US":
        return dtype.type(item)
    if type(item) is bytes:
        return numpy.frombuffer(item, dtype).copy()[0]
    return numpy.array(item).astype(dtype)[()]


def from_items(items: Any, item_type: Any) -> Any:
    """An array of these items, if they are of `item_type`'s kind: 1.5 is no integer."""
    numpy = _numpy()
    array = numpy.asarray(items)
    if item_type is None or issubclass(array.dtype.type, item_type):
        return array
    kinds = {"b": "b", "i": "iu", "u": "iu", "f": "iuf", "c": "iufc", "M": "UOM", "m": "Om"}
    if item_type in (numpy.floating, numpy.inexact):
        item_type = numpy.float64
    if array.size and array.dtype.kind not in kinds.get(numpy.dtype(item_type).kind, ""):
        raise ValueError(f"expected items of {item_type.__name__}, got {array.dtype}")
    # From Python's own integers, numpy refuses one that does not fit.
    return numpy.array(array.tolist() if array.dtype.kind in "iu" else array, item_type)


def checksum(array: Any) -> Any:
    """What stands for an array of raw data in a digest. Of a large one it reads only a sample."""
    summed = array
    if array.nbytes > _MAX_SUMMED:
        summed = array.flat[:: array.size // _SAMPLED_ITEMS | 1]
    return "array", str(array.dtype), array.shape, crc32(_data(summed.ravel()))


def summed_bytes(array: Any) -> int:
    return int(array.nbytes if array.nbytes <= _MAX_SUMMED else _SAMPLED_ITEMS * array.itemsize)


ARRAY = Codec("numpy.array", _dump_array, _load_array, _array_extras)
SCALAR = Codec(
    "numpy.scalar", _dump_scalar, _load_scalar, lambda each: {"dtype": _stored_dtype(each.dtype)}
)
