"""The base class of every result."""

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    """A frozen value that can be written to `report.json` and read back."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
