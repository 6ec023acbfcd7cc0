"""The base of every schema: lenient types, no unknown keys, and errors that read as sentences."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from scibflow.core.errors import InputError, unknown_name

Item = TypeVar("Item")
Model = TypeVar("Model", bound="Schema")


def as_list(value: Any) -> Any:
    """Accept a list, a single value, or text with commas between the items."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return one_or_more(value)


def one_or_more(value: Any) -> Any:
    """Accept a list, or a single value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _as_name(value: Any) -> Any:
    """Turn a name back into text, as YAML reads 2024-01-05 or True as other types."""
    return value if isinstance(value, dict | list) else str(value).strip()


def _as_share(value: Any) -> Any:
    """Accept a percentage, such as `15%`, as a share."""
    if isinstance(value, str) and value.endswith("%"):
        return float(value.removesuffix("%")) / 100
    return value


# `methods: harmony` and `methods: harmony, scvi` mean what they seem to.
ListOf = Annotated[list[Item], BeforeValidator(as_list)]
Name = Annotated[str, BeforeValidator(_as_name)]
# The names in users' data may hold commas, so one text is one name.
Names = Annotated[list[Name], BeforeValidator(one_or_more)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_as_share)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Features = Literal["hvg", "full"]
Scaling = Literal["unscaled", "scaled"]


class Schema(BaseModel):
    """A frozen group of settings, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        """Refuse unknown keys with a suggestion, and let an empty value mean the default."""
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        if unknown := [unknown_name("key", key, fields) for key in data if key not in fields]:
            raise ValueError(" ".join(unknown))
        return {key: value for key, value in data.items() if value is not None}


def parse(model: type[Model], data: Any, source: str) -> Model:
    """Check `data` against a schema. An error names the `source`, such as the file's path."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(" ".join(_sentence(found, source) for found in error.errors())) from None


def _sentence(error: ErrorDetails, source: str) -> str:
    """Reword one of pydantic's errors as the place in the file, and what is wrong there."""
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
