"""Turns a pydantic class that describes an answer into a JSON schema that every provider takes.

A schema is part of the cache key, and pydantic's own schemas change between its versions, so ours are built here from
the class's annotations. Bounds are left out, because several providers refuse them. Pydantic still checks them when it
reads a reply.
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
    """The schema is named after the class unless a name is given, and the class's docstring describes it."""
    description = inspect.cleandoc(model.__doc__ or "")
    return Schema(name or model.__name__, description, _object_schema(model, model.__name__, ()))


def _object_schema(model: type[BaseModel], place: str, enclosing: tuple[type, ...]) -> dict[str, Any]:
    if model in enclosing:
        raise InputError("an answer model cannot contain itself.", place=place)
    if not model.model_fields:
        raise InputError("an answer model needs at least one field.", place=place)
    properties = {}
    for name, field in model.model_fields.items():
        described = {"description": field.description} if field.description else {}
        key = field.validation_alias if isinstance(field.validation_alias, str) else name
        properties[key] = _value_schema(field.annotation, f"{place}.{name}", (*enclosing, model)) | described
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _value_schema(annotation: Any, place: str, enclosing: tuple[type, ...]) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value_schema(arguments[0], place, enclosing)
    if origin is Literal:
        return _choice_schema(arguments, place)
    if origin in (Union, UnionType):
        return {"anyOf": [_value_schema(argument, place, enclosing) for argument in arguments]}
    if origin in (list, Sequence) and arguments:
        return {"type": "array", "items": _value_schema(arguments[0], place, enclosing)}
    if origin is None and isinstance(annotation, type):
        if issubclass(annotation, Enum):
            return _choice_schema(list(annotation), place)
        if issubclass(annotation, BaseModel):
            return _object_schema(annotation, place, enclosing)
        if annotation in _SCALARS:
            return {"type": _SCALARS[annotation]}
    raise InputError(
        f"{annotation} has no schema that every provider takes.",
        "Use str, int, float, bool, Literal, an Enum, a list, another model, or a union of these.",
        place=place,
    )


def _choice_schema(options: Sequence[Any], place: str) -> dict[str, Any]:
    values = [option.value if isinstance(option, Enum) else option for option in options]
    kinds = {type(value) for value in values}
    kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else None
    if kind not in _SCALARS:
        raise InputError("the choices must be all text or all numbers.", place=place)
    return {"type": _SCALARS[kind], "enum": values}
