"""A measured value with its interval."""

from pydantic import BaseModel, ConfigDict


class Estimate(BaseModel):
    """A value with its 95% interval. What is undefined is `None` in place of an estimate."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    value: float
    low: float
    high: float
