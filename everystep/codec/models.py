"""Codecs for pydantic's models and field types. pydantic itself is never imported."""

from collections.abc import Callable
from typing import Any

from everystep.codec.classes import reference_to
from everystep.codec.codec import Codec
from everystep.codec.fields import Field, complete
from everystep.codec.loaded import derives_from

_SECRETS = ("_SecretBase", "_SecretField")
# Types whose constructor takes what the function returns.
_WRAPPERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("pydantic.networks", "_BaseUrl"): str,
    ("pydantic.networks", "_BaseMultiHostUrl"): str,
    ("pydantic_core", "Url"): str,
    ("pydantic_core", "MultiHostUrl"): str,
    ("pydantic.types", "ByteSize"): int,
}


def model_codec(tag: str, cls: Any, fields: list[Field]) -> Codec:
    names = [field.name for field in fields]
    allows_extra = cls.model_config.get("extra") == "allow"
    assign = object.__setattr__

    def dump(model: Any) -> dict[str, Any]:
        state = model.__dict__
        try:
            return {name: state[name] for name in names}
        except KeyError as error:
            raise ValueError(f"its field {error} has no value") from None

    def extras(model: Any) -> dict[str, Any]:
        given, found = model.__pydantic_fields_set__, dict[str, Any]()
        if not given.issuperset(names):
            found["unset"] = [name for name in names if name not in given]
        if model.__pydantic_extra__:
            found["extra"] = model.__pydantic_extra__
        if model.__pydantic_private__:
            found["private"] = model.__pydantic_private__
        return found

    def load(
        values: dict[str, Any], unset: Any = (), extra: Any = None, private: Any = None
    ) -> Any:
        if extra:
            values |= {name: extra.pop(name) for name in names if name in extra.keys() - values}
        given = {*values, *(extra or ())}.difference(unset)
        if list(values) != names:
            values = complete(fields, values)
        model = object.__new__(cls)
        assign(model, "__dict__", values)
        assign(model, "__pydantic_fields_set__", given)
        # A root model has these two as class attributes, so they would land among its fields.
        if not cls.__pydantic_root_model__:
            assign(model, "__pydantic_extra__", extra or ({} if allows_extra else None))
            assign(model, "__pydantic_private__", None)
        if private or cls.__private_attributes__:
            assign(
                model, "__pydantic_private__", _with_private_defaults(cls, private or {}, values)
            )
        return model

    return Codec(tag, dump, load, extras, has_fields=True)


def _with_private_defaults(cls: Any, private: dict[str, Any], values: dict[str, Any]) -> Any:
    for name, attribute in cls.__private_attributes__.items():
        if name in private:
            continue
        if getattr(attribute, "default_factory_takes_validated_data", False):
            private[name] = attribute.default_factory(values | private)
        elif attribute.default_factory is not None:
            private[name] = attribute.default_factory()
        elif type(attribute.default).__name__ != "PydanticUndefinedType":
            private[name] = attribute.get_default()
    return private


def field_type_codec(cls: Any) -> Codec | None:
    """The codec, if this is one of pydantic's own field types."""
    if any(derives_from(cls, "pydantic.types", name) for name in _SECRETS):
        # The mark lets `preview` hide the value even where pydantic is not loaded.
        mark = {"secret": True}
        dump, load = cls.get_secret_value, lambda value, secret: cls(value)
        return Codec(reference_to(cls), dump, load, lambda _: mark, secret=True)
    if derives_from(cls, "pydantic.networks", "NameEmail"):
        return Codec(
            reference_to(cls), lambda value: [value.name, value.email], lambda parts: cls(*parts)
        )
    for base, dump in _WRAPPERS.items():
        if derives_from(cls, *base):
            return Codec(reference_to(cls), dump, cls)
    return None
