"""Pydantic answer models as schemas that every provider takes.

A schema is part of the cache key, so it is written here from the model's annotations: pydantic's own output changes
between versions. Bounds are left out, because several providers refuse them; the model still checks them in a reply.
"""

import inspect
from collections.abc import Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from ...common.errors import InputError
from ...common.exchange import Schema

_SCALARS: dict[Any, str] = {bool: "boolean", int: "integer", float: "number", str: "string", NoneType: "null"}


def schema_of(model: type[BaseModel], name: str | None = None) -> Schema:
    """Named after the class by default, and described by its docstring."""
    return Schema(name or model.__name__, inspect.cleandoc(model.__doc__ or ""), _object(model, model.__name__, ()))


def _object(model: type[BaseModel], where: str, outer: tuple[type, ...]) -> dict[str, Any]:
    if model in outer:
        raise InputError(f"{where}: an answer model cannot contain itself.")
    if not model.model_fields:
        raise InputError(f"{where}: an answer model needs at least one field.")
    properties = {}
    for name, field in model.model_fields.items():
        described = {"description": field.description} if field.description else {}
        key = field.validation_alias if isinstance(field.validation_alias, str) else name
        properties[key] = _value(field.annotation, f"{where}.{name}", (*outer, model)) | described
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _value(annotation: Any, where: str, outer: tuple[type, ...]) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value(arguments[0], where, outer)
    if origin is Literal:
        return _choice(arguments, where)
    if origin in (Union, UnionType):
        return {"anyOf": [_value(argument, where, outer) for argument in arguments]}
    if origin in (list, Sequence) and arguments:
        return {"type": "array", "items": _value(arguments[0], where, outer)}
    if origin is None and isinstance(annotation, type):
        if issubclass(annotation, Enum):
            return _choice(list(annotation), where)
        if issubclass(annotation, BaseModel):
            return _object(annotation, where, outer)
        if annotation in _SCALARS:
            return {"type": _SCALARS[annotation]}
    raise InputError(
        f"{where}: {annotation} has no schema that every provider takes. "
        "Use str, int, float, bool, Literal, an Enum, a list, another model, or a union of these."
    )


def _choice(options: Sequence[Any], where: str) -> dict[str, Any]:
    values = [option.value if isinstance(option, Enum) else option for option in options]
    kinds = {type(value) for value in values}
    kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else None
    if kind not in _SCALARS:
        raise InputError(f"{where}: the choices must be all text or all numbers.")
    return {"type": _SCALARS[kind], "enum": values}
