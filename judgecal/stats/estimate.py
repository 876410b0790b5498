"""A measured value with its interval."""

from pydantic import BaseModel, ConfigDict


class Estimate(BaseModel):
    """A value with its 95% interval. What is undefined is `None` in place of an estimate."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    value: float
    low: float
    high: float

    def spanning(self, other: "Estimate") -> "Estimate":
        """This value, with an interval that holds the other's too."""
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Estimate(value=self.value, low=low, high=high)
