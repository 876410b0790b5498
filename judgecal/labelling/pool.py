"""The items that may be labelled, with what the judges said of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

from judgecal.analysis.choice import Choice, choose
from judgecal.analysis.questions import sample_items
from judgecal.core.items import Item
from judgecal.core.judgments import Judgment
from judgecal.core.specs import Check
from judgecal.labelling.file import Vote
from judgecal.run.unlabelled import Answers, Unlabelled

LIVE_POOL = 5_000
"""A larger pool costs more calls, and hardly improves the choice of a few hundred labels."""


@dataclass(frozen=True)
class Pool:
    loaded: Unlabelled
    """The whole file."""
    items: Sequence[Item]
    """Those to choose from."""
    judges: Sequence[Mapping[str, Answers]]
    """The candidate and then any baseline, each by criterion."""

    @property
    def check(self) -> Check:
        return self.loaded.project.checks[0]

    @cached_property
    def verdicts(self) -> list[dict[str, Mapping[str, Judgment]]]:
        """Any baseline's and then the candidate's, with scores cut at `pass-at`."""
        return [{name: _cut(each) for name, each in j.items()} for j in reversed(self.judges)]

    def queue(self, votes: Sequence[Vote], annotator: str = "") -> Iterator[Choice]:
        """Each person has an order of their own, so that two who work apart rarely meet."""
        in_file: dict[str, str] = {}
        for at, vote in enumerate(votes):
            if vote.labels or vote.code:
                id_ = vote.item.id if vote.item else f"\0{vote.id or at}"
                in_file[id_] = in_file.get(id_) or vote.code
        seed = self.check.analysis.seed + crc32(annotator.encode(errors="replace"))
        scales, whole = self.loaded.scales, self.loaded.data.items
        return choose(self.items, self.verdicts, scales, seed, in_file, whole)


def draw_items(loaded: Unlabelled) -> Sequence[Item]:
    """Depends only on the items and the settings, and so is the same after a restart."""
    check, items = loaded.project.checks[0], loaded.data.items
    is_live = check.candidate and check.candidate.source
    size = check.analysis.sample or (LIVE_POOL if is_live else len(items))
    return sample_items(items, replace(check.analysis, sample=size)) if size < len(items) else items


def _cut(answers: Answers) -> Mapping[str, Judgment]:
    if not answers.judge.spec.cut_off:
        return answers.judgments
    cut = answers.verdicts()
    return {id_: each._replace(verdict=cut[id_]) for id_, each in answers.judgments.items()}
