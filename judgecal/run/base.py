"""Holds a candidate to the base's check: to its judge, its labels and its gate."""

import difflib
from collections.abc import Iterator
from dataclasses import replace

from judgecal.analysis.comparison import compare
from judgecal.analysis.decisions import BROKEN, NO_SUCH_CRITERION
from judgecal.analysis.gate import DROP, Measurements, decide
from judgecal.analysis.measure import measure
from judgecal.analysis.paired import Paired
from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.specs import BaseSpec, Check, Code, GateSpec, JudgeSpec
from judgecal.errors import (
    InputError,
    MissingImageError,
    MissingKeyError,
    RefusedFormatError,
    UnknownModelError,
)
from judgecal.judging.judge import UnreadableRepliesError
from judgecal.models.pool import ModelPool
from judgecal.results.report import Base, BaseStatus, GateCheck, SettingChange
from judgecal.results.validation import Comparison
from judgecal.run.clusters import clustered_as, fitted_to
from judgecal.run.criteria import LabelSets, reselect, tail_for
from judgecal.run.earlier_labels import EarlierLabels
from judgecal.run.slices import sliced_under
from judgecal.run.tasks import CarriedTask, JudgeTask, LabelSet, ProbeTask

MAX_DIFF_LINES = 1000


class BaseRun:
    """Each judge is asked about its own items, and then about those that only the other has.

    A base that is broken is passed over, so that its fix can merge. An outage or a cap is no such
    fault, and ends the run: passing over it could let a worse judge through.
    """

    def __init__(
        self,
        check: Check,
        base: BaseSpec,
        candidate: JudgeTask | None,
        pool: ModelPool,
        sets: LabelSets,
    ) -> None:
        self._check, self._candidate, self._pool = check, candidate, pool
        self.spec = base
        """With what has been found of it since, which a replay cannot find again."""
        self._was = was = base.check or check
        self.notes, self.remedy = list(base.notes), base.remedy
        self.baseline: Paired | None = None
        """The base's judge on the candidate's labels, once they are compared."""
        self._paired: Paired | None = None
        self._tail = tail_for(check, was)
        self._no_verdicts = NO_SUCH_CRITERION if was.criterion else BROKEN
        self._status: BaseStatus = "absent"
        self._reason = base.absent or "a probe alone has no verdicts to compare"
        self._earlier: EarlierLabels | None = None
        self._judge: JudgeTask | None = None
        self._carried: CarriedTask | None = None
        self._probe: ProbeTask | None = None
        if candidate:
            self._prepare(candidate, sets)
        elif base.check and was.data and not was.is_screening:
            self._give_up("the check no longer validates its judge", "Set `labels` again.")
        elif check.is_screening:
            self._reason = ""  # Its heading already says that there are no labels.
        elif was.is_screening:
            self._give_up("the check no longer tests its judge", "Set `judge` and `data` again.")
        picks_numbers = not candidate or candidate.on.labels.scale.picks_numbers
        if was.probe and was.probe != check.probe and was.gate.gates_regime(picks_numbers):
            self._probe = ProbeTask(was.probe, pool)

    def _give_up(self, reason: str, remedy: str = "") -> None:
        self._status, self._reason, self.remedy = "unavailable", reason, remedy or self.remedy

    def _pass_over(self, reason: str, cause: str = "") -> None:
        self._status, self._reason = "absent", reason
        self.spec = replace(self.spec, absent=reason)
        self._judge = self._carried = None
        self.notes += [f"There is no comparison with the base. {cause}"] * bool(cause)

    def _prepare(self, candidate: JudgeTask, sets: LabelSets) -> None:
        now, earlier = candidate.on, self._load_labels(candidate, sets)
        before, after = earlier.labels.scale, now.labels.scale
        if (before.kind, before.extent) != (after.kind, after.extent):
            remedy = "Verdicts on two scales cannot be compared."
            self._give_up("the labels have another scale than the base's", remedy)
            return
        if earlier is not now:
            # A column of the base's file holds the base's verdicts, and not the candidate's.
            may_ask = candidate.spec.source is not None
            self._earlier = EarlierLabels(candidate, earlier, may_ask=may_ask)
        self._labels = earlier
        self._bind_judge()

    def _bind_judge(self) -> None:
        self._judge = self._carried = None
        if self.spec.absent or not (
            self._candidate and (spec := self._choose_judge(self._candidate))
        ):
            return
        try:
            analysis = self._was.analysis.kappa_only()
            self._judge = JudgeTask(spec, self._labels, analysis, self._check, self._pool)
        except MissingImageError:
            remedy = "Keep the base's image files for one more change."
            self._give_up("an image file that the base's labels name is gone", remedy)
        except InputError as error:
            self._pass_over(BROKEN, error.message)
        if self._judge and self._earlier:
            partners = {new: old for old, new in self._earlier.partners.items()}
            now = self._candidate.on
            self._carried = CarriedTask(self._judge, now, partners, may_ask=bool(spec.source))

    def _load_labels(self, candidate: JudgeTask, sets: LabelSets) -> LabelSet:
        """The base's. They are the candidate's own where they are the same, or cannot be read."""
        was, check, now = self._was, self._check, candidate.on
        readings = was.label_readings or check.label_readings
        earlier = reselect(now, fitted_to(now, was.analysis))
        is_same = (was.data, readings[0]) == (check.data, check.label_readings[0])
        if was.data and not (is_same and _rated(was) == _rated(check)):
            try:
                earlier = sets.load_base(was, readings)
            except InputError as error:
                self.notes.append(f"The base's labels cannot be read. {error.message}")
                if was.candidate and not (was.candidate.source or self.spec.obstacle):
                    self._pass_over(self._no_verdicts)
        is_whole = earlier.whole is now.whole and earlier.scales == now.scales
        judged = [(each.data.items, each.data.clusters) for each in (earlier, now)]
        return now if is_whole and judged[0] == judged[1] else earlier

    def _choose_judge(self, candidate: JudgeTask) -> JudgeSpec | None:
        """The base's judge, or its recorded verdicts. None where there is nothing to ask."""
        spec, self._reason = self._was.candidate, ""
        if self.spec.has_same_code:
            self._status = "same"
            return None
        if spec and not self.spec.obstacle:
            assert not isinstance(spec.source, Code)
            if spec.behaviour == candidate.spec.behaviour and (spec.source or not self._earlier):
                self._status = "same"
                return None
            try:
                if spec.model:
                    self._pool.model(spec.model)
                self._status = "run" if spec.source else "recorded"
                return spec
            except InputError as error:
                self._cannot_call(error)
        if self.spec.verdicts is None:
            self._give_up(f"{self.spec.obstacle}, and no recorded run stands in")
            return None
        self._status = "recorded"
        return replace(spec or JudgeSpec("the base's judge"), source=self.spec.verdicts)

    def _cannot_call(self, error: InputError) -> None:
        self.spec = replace(self.spec, obstacle="the base's model cannot be called")
        self.notes.append(f"The base's judge was not run. {error.message}")

    async def ask(self) -> None:
        tasks = (self._earlier and self._earlier.task, self._probe)
        await gather_or_cancel(self._ask_judge(), *(task.ask() for task in tasks if task))

    async def _ask_judge(self) -> None:
        try:
            await gather_or_cancel(*(task.ask() for task in (self._judge, self._carried) if task))
        except MissingKeyError as error:  # Only the gateway could tell.
            self._cannot_call(error)
            self._bind_judge()
            await self._ask_judge()
        except UnreadableRepliesError as error:
            self._pass_over(self._no_verdicts, error.message)
        except RefusedFormatError as error:
            self._pass_over(BROKEN, error.message)
        except UnknownModelError:  # Its message has the address, which may be a secret.
            if self.spec.verdicts is None and not self.spec.may_serve_other_models:
                self._pass_over("the base's model is retired", "The provider does not know it.")
                return
            self.spec = replace(self.spec, obstacle="the base's model is no longer served")
            self._bind_judge()
            await self._ask_judge()

    def compare(self, candidate: Paired) -> tuple[Comparison | None, Comparison | None]:
        """With the base's judge: on the candidate's labels, and on the base's where they differ."""
        self._paired = candidate
        if not self._judge:
            return None, None
        own = self._judge.paired()
        if own.share(own.scored) < 0.5 and "call failed" not in own.problems:
            if "not recorded" in own.problems:
                self._give_up("the base's recorded verdicts are for other items")
            else:
                self._pass_over(self._no_verdicts, "It gives most of its own items no verdict.")
            return None, None
        self.baseline = self._carried.paired() if self._carried else own
        on_head, on_base = self._compare(self.baseline, candidate, self._check.gate), None
        if self._earlier:
            on_base = self._compare(own, self._earlier.task.paired(), self._was.gate)
        if (on_base or on_head).paired < own.scored.sum() / 2 <= candidate.scored.sum():
            remedy = "Keep the base's items, and their text, for one more change."
            self._give_up("too few items have a verdict from both judges", remedy)
        return on_head, on_base

    def _compare(self, baseline: Paired, candidate: Paired, gate: GateSpec) -> Comparison:
        analysis = self._check.analysis.kappa_only()
        validation = measure(baseline, analysis, gate, tail=self._tail)
        return compare(baseline, candidate, validation, analysis.seed, self._tail, gate.slice_by)

    def _with_its_slices(self, now: Measurements) -> Measurements:
        """With the slices of the base's gate, which the change may have dropped or diluted."""
        gate = self._was.gate
        if not self._paired or (gate, self._tail) == (self._check.gate, tail_for(self._check)):
            return now
        seed = self._check.analysis.seed
        return sliced_under(gate, now, self._paired, self.baseline, seed, self._tail)

    def _with_its_clusters(self) -> Measurements:
        """Larger clusters weaken every test, and so could hide a drop, a bias or a slice."""
        was, own = self._was, self._check.analysis
        if not (self._candidate and self._paired) or was.analysis.cluster_by == own.cluster_by:
            return Measurements()
        on = self._candidate.on
        paired = clustered_as(was.analysis, self._paired, on)
        before = self.baseline and clustered_as(was.analysis, self.baseline, on)
        comparison = self._compare(before, paired, was.gate) if before else None
        validation = measure(paired, replace(own, bootstrap=0), was.gate, tail=self._tail)
        return Measurements(validation, comparison)

    def add_to(
        self, measured: Measurements, on_head: Comparison | None, on_base: Comparison | None
    ) -> Measurements:
        """The check's own baseline and earlier labels, where it names any, are the ones shown."""
        delta = on_base.kappa_delta if on_base else None
        changes = self._earlier.summary(delta) if self._earlier else None
        settings = (SettingChange(name=n, before=a, after=b) for n, a, b in self.spec.settings)
        return replace(
            measured,
            comparison=measured.comparison or on_head,
            label_changes=measured.label_changes or changes,
            is_reweighted=bool(self._earlier and self._earlier.is_reweighted),
            base=Base(
                status=self._status,
                reason=self._reason,
                settings=tuple(settings),
                prompt_diff=_prompt_diff(self._was.candidate, self._check.candidate),
            ),
            on_base_terms=list(self._broken_rules(replace(measured, comparison=on_head), on_base)),
        )

    def _broken_rules(self, now: Measurements, on_base: Comparison | None) -> Iterator[GateCheck]:
        was = self._was
        if self._probe:
            now = now.with_probe(self._probe.measure())
        yield from _broken("under the base's gate", self._with_its_slices(now), was.gate)
        yield from _broken("with the base's clusters", self._with_its_clusters(), was.gate)
        if self._earlier and now.validation:
            analysis = was.analysis.kappa_only()
            earlier = measure(self._earlier.task.paired(), analysis, was.gate, tail=self._tail)
            own = self._check.analysis
            is_resampled = own.sample and (own.sample, own.seed) != (
                was.analysis.sample,
                was.analysis.seed,
            )
            # Editing a column of `slice-by` changes no label, and can hide a slice that fails.
            is_suspect = (
                is_resampled
                or self._earlier.is_reweighted
                or any(each.standing == "fails" for each in earlier.slices)
            )
            # Adding items is a fair way past the threshold, but no excuse for a drop.
            for rule in _broken("on the base's labels", Measurements(earlier, on_base), was.gate):
                if self._earlier.changes or is_suspect or DROP in rule.name:
                    yield rule

    def drops(self, judge: Paired) -> list[GateCheck]:
        """The rule against a drop in kappa, wherever this judge breaks it."""
        where = "for `judge`, beside the candidate"
        on_head, on_base = (Measurements(comparison=each) for each in self.compare(judge))
        compared = (self._with_its_slices(on_head), on_base)
        return [rule for each in compared for rule in _broken(where, each, self._was.gate)]


def _rated(check: Check) -> object:
    return check.candidate and check.candidate.criteria


def _broken(where: str, measured: Measurements, gate: GateSpec) -> Iterator[GateCheck]:
    for rule in decide(measured, gate)[0].checks:
        if not rule.passed:
            yield rule.model_copy(update={"message": f"{where}, {rule.message}"})


def _prompt_diff(before: JudgeSpec | None, after: JudgeSpec | None) -> str:
    if not (before and before.prompt and after and after.prompt):
        return ""
    old, new = (each.text.splitlines() for each in (before.prompt, after.prompt))
    return "\n".join(list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:MAX_DIFF_LINES])
