"""The base of every settings object and of every record that is kept as JSON."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Immutable values in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
