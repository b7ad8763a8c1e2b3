"""What every section of the settings shares."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from gfmdask.errors import SettingsError

NUMBERS = (int, float)


class Section(BaseModel):
    """Frozen values with no unknown keys. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in NUMBERS:
            raise ValueError("must be a number")
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """The defaults with `values` over them, or a SettingsError that names each fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError("; ".join(map(_explain, error.errors()))) from None


def _explain(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown setting {key}"
    reason = fault["msg"].removeprefix("Value error, ")
    if isinstance(fault["input"], Mapping):
        return f"{key}: {reason}" if key else reason
    return f"{key} = {fault['input']!r}: {reason}"
