"""The base of every settings object and JSON record, and the kinds of value that they share."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Strict(BaseModel):
    """Immutable values in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
# YAML reads a name such as 2024 as a number.
Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Texts = Annotated[tuple[Name, ...], OneOrMany]
Share = Annotated[float, Field(ge=0, lt=1)]
