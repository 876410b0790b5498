"""A dry run's count of the calls that a real one would make."""

from collections.abc import Iterable, Iterator

from judgecal.core.prompt import Message
from judgecal.models.calls import Request, Tokens
from judgecal.models.spending import Price
from judgecal.results.usage import Forecast

USUAL_REPLY_TOKENS = 200


class Tally:
    def __init__(self) -> None:
        self._questions: set[str] = set()
        self._input_tokens = self._output_tokens = 0
        self._cost: float | None = 0.0
        self._openings: list[tuple[bool, tuple[Message, ...]]] = []

    def watch(self, requests: Iterable[Request]) -> Iterator[Request]:
        """Notes a batch's first prompt, and whether the batch is the probe's run of repeats."""
        place = len(self._openings)
        for index, request in enumerate(requests):
            if index == 0:
                self._openings.append((False, request.messages))
            if request.repeat:
                self._openings[place] = True, self._openings[place][1]
            yield request

    def add(self, question: str, request: Request, price: Price) -> None:
        if question in self._questions:
            return
        self._questions.add(question)
        written = min(request.max_tokens or USUAL_REPLY_TOKENS, USUAL_REPLY_TOKENS)
        self._input_tokens += request.rough_tokens
        self._output_tokens += written
        dollars = price.of(Tokens(request.rough_tokens, written))
        self._cost = None if dollars is None or self._cost is None else self._cost + dollars

    def forecast(self, cached: int) -> Forecast:
        """Shows the judge's prompt in preference to the probe's, since the user wrote it."""
        _, prompt = min(self._openings, key=lambda opening: opening[0], default=(False, ()))
        return Forecast(
            calls=len(self._questions),
            cached=cached,
            input_tokens=self._input_tokens,
            output_tokens=self._output_tokens,
            cost_usd=self._cost,
            first_prompt=prompt,
        )
