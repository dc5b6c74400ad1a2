"""The fields of a dataclass, an attrs class, a Struct, a named tuple or a model, in one shape."""

import dataclasses
import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import msgspec

from everystep.codec.loaded import derives_from

NO_DEFAULT: Any = object()


@dataclasses.dataclass(frozen=True, slots=True)
class Field:
    name: str
    # The default, if it is a fixed value.
    default: Any = NO_DEFAULT
    # Makes the default, if there is any, given the values of the other fields.
    fill: Callable[[dict[str, Any]], Any] | None = None
    # False for a field that the class works out itself, or leaves out of `==`.
    significant: bool = True
    # What makes a new default for each instance, if anything does.
    factory: Callable[..., Any] | None = None


def is_model(cls: type) -> bool:
    return derives_from(cls, "pydantic.main", "BaseModel")


def is_attrs(cls: type) -> bool:
    return hasattr(cls, "__attrs_attrs__")


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def fields_of(cls: Any) -> list[Field] | None:
    """The fields of a class, or None if it is none of the five kinds."""
    if is_model(cls):
        return [_pydantic_field(name, info) for name, info in cls.model_fields.items()]
    if is_named_tuple(cls):
        defaults = getattr(cls, "_field_defaults", {})
        return [_field(name, defaults.get(name, NO_DEFAULT)) for name in cls._fields]
    if issubclass(cls, msgspec.Struct):
        return _struct_fields(cls)
    if dataclasses.is_dataclass(cls):
        return [_dataclass_field(field) for field in dataclasses.fields(cls)]
    if is_attrs(cls):
        return [_attrs_field(attribute) for attribute in cls.__attrs_attrs__]
    return None


def complete(fields: list[Field], stored: dict[str, Any]) -> dict[str, Any]:
    """Fit stored values to the fields that their class has now."""
    # Dropping the value of a field that was in fact renamed would go unnoticed.
    if gone := stored.keys() - {field.name for field in fields}:
        raise TypeError(f"the class no longer has the stored field {min(gone)!r}")
    values: dict[str, Any] = {}
    for field in fields:
        if field.name in stored:
            values[field.name] = stored[field.name]
        elif field.fill is not None:
            values[field.name] = field.fill(values)
        else:
            raise TypeError(f"its field {field.name!r} was not stored, and has no default")
    return values


def cached_properties(cls: type) -> frozenset[str]:
    """Names that may be in an instance's `__dict__` without being part of its value."""
    return frozenset(
        name
        for base in cls.__mro__
        for name, member in vars(base).items()
        if isinstance(member, functools.cached_property)
    )


def _field(name: str, default: Any = NO_DEFAULT, factory: Callable[[], Any] | None = None) -> Field:
    if factory is not None:
        return Field(name, fill=lambda _: factory(), factory=factory)
    return Field(name) if default is NO_DEFAULT else Field(name, default, lambda _: default)


def _dataclass_field(field: dataclasses.Field[Any]) -> Field:
    if derives_from(type(field.default), "pydantic.fields", "FieldInfo"):
        return _pydantic_field(field.name, field.default)
    plain = _field(
        field.name,
        NO_DEFAULT if field.default is dataclasses.MISSING else field.default,
        None if field.default_factory is dataclasses.MISSING else field.default_factory,
    )
    return dataclasses.replace(plain, significant=field.init and field.compare)


def _attrs_field(attribute: Any) -> Field:
    name, default = attribute.name, attribute.default
    if type(default).__name__ == "_Nothing":
        plain = Field(name)
    elif not derives_from(type(default), "attr", "Factory"):
        plain = _field(name, default)
    elif default.takes_self:
        plain = Field(name, fill=lambda others: default.factory(SimpleNamespace(**others)))
    else:
        plain = _field(name, factory=default.factory)
    return dataclasses.replace(plain, significant=bool(attribute.init and attribute.eq))


def _struct_fields(cls: Any) -> list[Field]:
    # `msgspec.structs.fields` evaluates annotations, which fails on names local to a function.
    names, defaults = cls.__struct_fields__, cls.__struct_defaults__
    padded = (msgspec.NODEFAULT,) * (len(names) - len(defaults)) + defaults
    return [
        _field(
            name,
            NO_DEFAULT if default is msgspec.NODEFAULT else default,
            default.factory if derives_from(type(default), "msgspec._core", "Factory") else None,
        )
        for name, default in zip(names, padded, strict=True)
    ]


def _pydantic_field(name: str, info: Any) -> Field:
    if info.is_required():
        return Field(name)

    def fill(others: dict[str, Any]) -> Any:
        if getattr(info, "default_factory_takes_validated_data", False):
            return info.default_factory(others)
        return info.get_default(call_default_factory=True)

    factory = info.default_factory
    return Field(name, NO_DEFAULT if factory else info.default, fill, factory=factory)
