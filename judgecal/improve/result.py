"""What `improve` found, and its report. That ends with the diff, so `git apply` takes it whole."""

from judgecal.core.numbers import count, estimated, figure, money
from judgecal.core.reading import Suggestion
from judgecal.report.blocks import Row, Table, paragraphs
from judgecal.report.escape import code
from judgecal.report.markdown import document
from judgecal.report.outline import spending
from judgecal.results.base import Result
from judgecal.results.usage import Forecast, Usage
from judgecal.stats.estimate import Estimate


class Attempt(Result):
    name: str
    kappa: float | None
    """On the search's items, with unscored items counted as wrong."""
    reason: str = ""
    """What it is meant to cure. For an edit, these are the editor's words."""
    refused: str | None = None


class FinalTest(Result):
    """The best candidate against the judge as it is, on the items that the search never saw."""

    name: str
    steps: tuple[str, ...]
    """The candidates that it is built from, itself the last."""
    before: Estimate | None
    after: Estimate | None
    change: Estimate | None
    worst_case: Estimate | None
    """The change, with the items that only the candidate left unscored counted as wrong."""
    fixed: int
    broken: int
    holds: bool


class SearchForecast(Forecast):
    """The inherited figures are those of the longest search."""

    one_round_calls: int
    one_round_cost_usd: float | None
    """Of a search that ends after its first round, with the final test."""


class Improvement(Result):
    judge: str
    part_sizes: tuple[int, int, int]
    """The items to search on, those kept only for ranking (none), and those to test on."""
    original: Attempt
    candidates: tuple[Attempt, ...]
    stopped_by: str | None
    """The cap that ended the search early."""
    test: FinalTest | None
    """None where no candidate beat the original in the search."""
    diff: str | None
    """Only for a gain that holds, as are the `settings` that go with it."""
    diff_folder: str
    settings: dict[str, str]
    usage: Usage


def render_improvement(found: Improvement) -> str:
    search, _, test = found.part_sizes
    method = (
        f"The search used {count(search, 'item')}, and {test:,} others were kept for one test of "
        "the best. Kappa in the search flatters a candidate that was picked by it."
    )
    cap = found.stopped_by and (
        f"The search ended early, to leave enough of `{found.stopped_by}` for the test."
    )
    refused = sum(bool(each.refused) for each in found.candidates)
    weak = (
        "Most edits were refused. Try a stronger `editor-model`, which `max-tokens` does not cap."
    )
    kept = found.test.steps if found.test else ()
    rows = [
        Row(
            [
                each.name + " (in the best)" * (each.name in kept),
                "refused" if each.refused else figure(each.kappa),
                each.refused or code(each.reason),
            ]
        )
        for each in (found.original, *found.candidates)
    ]
    blocks = [
        *paragraphs(*_conclusion(found), _test(found.test) if found.test else None, method, cap),
        Table(["Candidate", "Kappa in the search", "Why"], rows),
        *paragraphs(weak * (2 * refused > len(found.candidates)), spending(found.usage)),
    ]
    return document("Prompt Improvement", blocks) + (f"\n{found.diff}" if found.diff else "")


def _conclusion(found: Improvement) -> list[str]:
    judge = code(found.judge)
    if not (found.test and found.test.holds):
        if found.test:
            why = "the best candidate's gain did not hold on unseen labels"
        elif found.candidates:
            why = "no candidate did better than it"
        else:
            why = "it made no mistake in the search that a prompt could cure"
        return [f"No change to {judge} is proposed: {why}."]
    lines = [f"A change to {judge} holds on unseen labels."]
    if found.diff:
        where = "here" if found.diff_folder == "." else f"in {code(found.diff_folder)}"
        lines[0] += f" Give this to `git apply`, {where}."
    if found.settings:
        opening = "It was tested with, and needs," if found.diff else "Keep the prompt, and set"
        lines.append(f"{Suggestion(opening, found.settings)} The deployed judge must do the same.")
    if votes := found.settings.get("votes"):
        lines[-1] += f" Each item then takes {votes} calls, and costs {votes} times as much."
    return lines


def _test(test: FinalTest) -> str:
    text = (
        f"On the unseen items, the best candidate took kappa from {estimated(test.before)} to "
        f"{estimated(test.after)}: a change of {estimated(test.change, 0, sign='+')}, with "
        f"{test.fixed:,} fixed and {test.broken:,} broken."
    )
    if test.worst_case != test.change:
        worst = estimated(test.worst_case, 0, sign="+")
        text += f" With the items that it left unscored counted as wrong, it is {worst}."
    return text


def render_bound(most: SearchForecast) -> str:
    short, price = count(most.one_round_calls, "call"), "The price is unknown."
    if most.one_round_cost_usd is not None and most.cost_high_usd is not None:
        short += f", for about {money(most.one_round_cost_usd)}"
        price = f"With every edit and reply at its longest, those cost {money(most.cost_high_usd)}."
    return document(
        "Dry Run",
        paragraphs(
            f"Nothing was sent. One round of edits and the final test would take {short}.",
            f"At most {count(most.calls, 'call')} would be made, with every round and with votes, "
            f"retries aside. {price}",
            "Under `max-cost` or `max-calls`, the search ends in time to leave enough for the "
            "final test.",
        ),
    )
