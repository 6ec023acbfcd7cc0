"""Closed schemas whose errors read as sentences."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from scibflow.errors import InputError, unknown_name

Item = TypeVar("Item")
Model = TypeVar("Model", bound="Schema")


def as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


# `methods: harmony` and `methods: harmony, scvi` mean what they seem to.
ListOf = Annotated[list[Item], BeforeValidator(as_list)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        if unknown := [unknown_name("key", key, fields) for key in data if key not in fields]:
            raise ValueError(" ".join(unknown))
        return {key: value for key, value in data.items() if value is not None}


def parse(model: type[Model], data: Any, source: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(" ".join(_sentence(found, source) for found in error.errors())) from None


def _sentence(error: ErrorDetails, source: str) -> str:
    path = [f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"]]
    if error["type"] == "missing":
        problem = f"The key {path.pop()!r} is required."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"Expected indented `key: value` lines, not {error['input']!r}."
    else:
        problem = f"{error['msg']} (got {error['input']!r})."
    return f"In {' > '.join([source, *path])}: {problem}"
