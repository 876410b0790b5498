"""The repository as this step sees it: the files under test, and the checks at any commit."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from judgecal.action.api import GitHubError
from judgecal.action.commit import Blobs, Commit
from judgecal.action.definitions import APPLY_ONCE_MERGED, Definition
from judgecal.action.identity import Identity
from judgecal.action.inputs import ActionSettings, read_inputs
from judgecal.action.step import Step
from judgecal.action.workflow import Workflow, WorkflowStep, has_expression
from judgecal.action.workspace import confine, in_workspace
from judgecal.config.judges import load_prompt
from judgecal.config.project import (
    NOTHING_TO_RUN,
    PROJECT_FILE,
    CheckSettings,
    ProjectFile,
    project_path,
)
from judgecal.config.settings import Settings, group_of
from judgecal.core.specs import InputFile
from judgecal.errors import InputError
from judgecal.models.providers import PROVIDERS

WHOLE_STEP = "step"
"""In `Definition.unknown`, where no input of the step is known."""
_MEASURED = {
    name for name, field in Settings.model_fields.items() if group_of(field) != "Running"
} - set(APPLY_ONCE_MERGED) | {"project", "watch"}


class Repository:
    def __init__(self, step: Step) -> None:
        """Finds this step in its workflow. Only a pull request needs GitHub to answer."""
        self.step, self.job = step, step.job
        self.blobs = Blobs(step.api, step.scratch)
        self.commit = cache(lambda sha: Commit(step.api, self.blobs, sha))
        self._workflow = cache(self._read_workflow)
        self.workflow_path = self.job.workflow.as_posix() if self.job.workflow else ""
        self._given = read_inputs(self.job.env)
        self._given.pop("github_token", None)
        self.head: Commit = self.commit(self.job.sha)
        try:
            self._likely = self._likely_steps()
        except GitHubError:
            if self.job.proposes_a_change:
                raise
            self.head = self.commit(None)
            self._likely = self._likely_steps()
        first = self._likely[0] if self._likely else WorkflowStep(self.workflow_path)
        is_clear = self._likely and all(step.inputs == first.inputs for step in self._likely)
        self.found = first if is_clear else None
        self.own_step = self.found or replace(first, inputs={})
        self.blobs.checkout = Path(self.own_step.checkout)

    def _read_workflow(self, commit: Commit, path: str) -> Workflow:
        def read(name: str) -> bytes | None:
            file = commit.file(name) if commit.sha else Path(name)
            return file.read_bytes() if file and file.is_file() else None

        return Workflow(path, read, self.job)

    def _likely_steps(self) -> list[WorkflowStep]:
        """Those that agree best with this run."""
        env = self.job.env
        addresses = [name for each in PROVIDERS.values() for name in each.address_variables]
        self.head.find(self.workflow_path or ".github")

        def agrees(step: WorkflowStep) -> bool:
            texts = {n: text for n, text in step.inputs.items() if n != "github_token"}
            written = {name: text for name, text in texts.items() if not has_expression(text)}
            given = {name: self._given.get(name) for name in written}
            variables = ((n, step.env[n]) for n in addresses if n in step.env)
            return ActionSettings.parse_valid(written)[0] == ActionSettings.parse_valid(given)[
                0
            ] and all(has_expression(text) or env.get(name, "") == text for name, text in variables)

        def fit(step: WorkflowStep) -> tuple[int, bool]:
            return len(step.inputs.keys() & self._given), step.job == env.get("GITHUB_JOB")

        steps = list(filter(agrees, self._workflow(self.head, self.workflow_path).steps))
        return [step for step in steps if fit(step) == max(map(fit, steps))]

    def _inputs_of(self, step: WorkflowStep) -> tuple[ActionSettings, list[str]]:
        """Its inputs, and those that cannot be told. An expression like ours has our value."""
        ours = self.own_step.inputs
        values = {name: value for name, value in self._given.items() if name not in ours}
        unknown = []
        for name, text in step.inputs.items():
            if not has_expression(text):
                values[name] = text
            elif ours.get(name) == text:
                values[name] = self._given.get(name, "")
            elif name in _MEASURED:
                unknown.append(name)
        return ActionSettings.parse_valid(values)[0], unknown

    def identity(self) -> Identity:
        own = Identity.of(self.job.workflow, self.step.inputs)
        steps = self._workflow(self.head, self.workflow_path).steps
        naming = (s.inputs.get("name") or s.inputs.get("judge") or "" for s in steps)
        is_open = any(
            "each(" in t or "fromjson" in t.lower() for s in steps for t in s.inputs.values()
        )
        if not self.found or is_open or any(map(has_expression, naming)):
            return own
        others = []
        for step in steps:
            inputs, unknown = self._inputs_of(step)
            other = Identity.of(self.job.workflow, inputs)
            if step is not self.found and other != own:
                others.append(replace(other, variant="") if unknown else other)
        return replace(own, others=tuple(others))

    @property
    def is_first_step(self) -> bool:
        steps = self._workflow(self.head, self.workflow_path).steps
        return not self.found or steps[0] is self.found

    def path_of(self, path: Path, step: WorkflowStep) -> str | None:
        """A workspace path as the repository spells it. None for one outside the checkout."""
        inside = in_workspace(Path(os.path.normpath(path)), self.job.workspace)
        root = in_workspace(Path(os.path.normpath(step.checkout)), self.job.workspace)
        if inside is None or root is None or not inside.is_relative_to(root):
            return None
        return inside.relative_to(root).as_posix()

    def committed(self, path: Path) -> Path | None:
        """The file of the commit under test. None where a step of the job has written its own.

        A sparse checkout may lack it, and one of either branch may have another version.
        """
        name = self.path_of(path, self.own_step)
        if not (name and (blob := self.head.find(name))):
            return None
        if self.blobs.is_at(blob, path):
            return path
        pull = self.job.payload.get("pull_request", {})
        sides = (self.commit(pull[side]["sha"]) for side in ("head", "base") if pull)
        if not path.exists() or any(self.blobs.is_at(each.find(name), path) for each in sides):
            return self.blobs.file(blob, name)
        return None

    def generated(self, check: Definition) -> set[str]:
        """The settings whose files, in this run, are not the commit's."""
        files = check.written.settings.input_files.items()
        return {name for name, path in files if not check.blobs[name] or self._is_rewritten(path)}

    def _is_rewritten(self, path: Path) -> bool:
        return path.exists() and not self.committed(path)

    @cached_property
    def _project(self) -> tuple[Path, ProjectFile] | None:
        inputs = self.step.inputs
        if not (path := project_path(inputs, self.blobs.checkout / PROJECT_FILE)):
            return None
        confine(path, self.job.workspace, "project")
        file = self.committed(path) or path
        if not (inputs.project or file.exists()):
            return None
        return path, ProjectFile(InputFile(file, inputs.encoding, str(path)), path.parent)

    def shared_settings(self) -> ActionSettings:
        if not self._project:
            return self.step.inputs
        path, file = self._project
        return file.shared(self.step.inputs).model_copy(update={"project": path})

    @cached_property
    def own_checks(self) -> list[Definition]:
        inputs = self.step.inputs
        if not (self._project or inputs.judge_name or inputs.labels or inputs.model):
            raise InputError(NOTHING_TO_RUN)
        written = self._project[1].checks(inputs) if self._project else CheckSettings(inputs).parts
        return [self.define(self.head, self.own_step, inputs, each) for each in written]

    @property
    def defining_paths(self) -> set[str | None]:
        """Of the workflow, the project file and the checks' own files."""
        project = self._project and self.path_of(self._project[0], self.own_step)
        files = (path for check in self.own_checks for path in check.paths.values())
        return {self.workflow_path, project, *files}

    def changed_workflows(self, other: Commit) -> list[str]:
        """Other than ours. A check may have moved to or from any of them."""
        ours, theirs = (each.matching([".github/workflows/*.y*ml"]) for each in (self.head, other))
        paths = sorted({*ours, *theirs} - {self.workflow_path})
        return [path for path in paths if ours.get(path) != theirs.get(path)]

    def checks_at(self, commit: Commit, others: Iterable[str] = ()) -> list[Definition]:
        """Those of this workflow, and of any of the `others` that runs on such an event."""
        events = {"pull_request", "merge_group"} if self.job.proposes_a_change else {self.job.event}
        ours = self._workflow(commit, self.workflow_path)
        workflows = [self._workflow(commit, path) for path in others]
        steps = [step for each in workflows if each.events & events for step in each.steps]
        is_known = not (self._project and self._is_rewritten(self._project[0]))
        if self.found:
            steps = [*ours.steps, *steps]
        else:
            is_known &= ours.outline == self._workflow(self.head, self.workflow_path).outline or (
                bool(self._likely) and all(self._has(ours, step) for step in self._likely)
            )
            steps = [self.own_step, *steps]
        if commit is self.head:
            others_checks = (self._checks_of(commit, s) for s in steps if s is not self.own_step)
            return [*self.own_checks, *(check for checks in others_checks for check in checks)]
        if is_known:
            return [check for step in steps for check in self._checks_of(commit, step)]
        return [
            self.define(commit, each.step, each.inputs, each.written, [WHOLE_STEP])
            for each in self.own_checks
        ]

    @staticmethod
    def _has(workflow: Workflow, step: WorkflowStep) -> bool:
        wanted = (step.inputs, step.env, step.computed)
        return any((each.inputs, each.env, each.computed) == wanted for each in workflow.steps)

    def _checks_of(self, commit: Commit, step: WorkflowStep) -> list[Definition]:
        inputs, unknown = self._inputs_of(step)
        written = CheckSettings(inputs).parts
        path = project_path(inputs, Path(step.checkout) / PROJECT_FILE)
        if path and not {"judge", "judge_command", "labels", "project"} & set(unknown):
            if file := commit.file(self.path_of(path, step)):
                project = ProjectFile(InputFile(file, inputs.encoding, f"base:{path}"), path.parent)
                written = project.valid_checks(inputs)
            elif inputs.project or not inputs.model:
                written = []
        return [self.define(commit, step, inputs, each, unknown) for each in written]

    def define(
        self,
        commit: Commit,
        step: WorkflowStep,
        inputs: ActionSettings,
        written: CheckSettings,
        unknown: Iterable[str] = (),
    ) -> Definition:
        settings = written.settings
        paths = {name: self.path_of(path, step) for name, path in settings.input_files.items()}
        blobs = {name: commit.find(path) for name, path in paths.items()}
        watch = [*settings.watch, *self._model_folders(settings, blobs)]
        # A pattern may be written from the checkout's root, as in a workflow's `paths`.
        patterns = [self.path_of(Path(each), step) or each for each in watch]
        return Definition(
            step,
            inputs,
            written,
            {n: text for n, text in step.inputs.items() if n in _MEASURED and has_expression(text)},
            tuple(name for name in unknown if name != "base_url"),
            {n: how for n, how in step.computed.items() if n in _MEASURED and n != "base_url"},
            paths,
            blobs,
            commit.matching(patterns) | self._command_files(commit, step, written),
            self.path_of(written.folder, step),
        )

    def _command_files(
        self, commit: Commit, step: WorkflowStep, written: CheckSettings
    ) -> dict[str, str]:
        """The files that a command names are watched, as a function's own file is.

        Only the shell could tell where a path starts, so any file whose path ends so counts.
        """
        command = written.settings.judge_command or ""
        quoted = re.findall(r"""["']([^"'$]+)["']""", command)
        words = [*quoted, *re.findall(r"[\w@+./-]+", re.sub(r"\$\{?\w+", "", command))]
        ends = {re.sub(r"^[./]*/", "", word) for word in words}
        for module in re.findall(r"-m +([\w.]+)", command):
            ends |= {module.replace(".", "/") + end for end in (".py", "/__main__.py")}
        paths = {self.path_of(written.folder / word, step) for word in words}
        endings = tuple(f"/{end}" for end in ends if "." in end or "/" in end)
        files = commit.matching(["."]) if command else {}
        return {p: blob for p, blob in files.items() if p in paths or f"/{p}".endswith(endings)}

    def _model_folders(self, settings: Settings, blobs: Mapping[str, str | None]) -> list[str]:
        """A `local:` model may be a folder of the repository."""
        models = [settings.model, settings.model_b, *(settings.models or ())]
        if settings.judge and self.blobs.is_at(blobs["judge"], settings.judge):
            with suppress(InputError):
                prompt = load_prompt(InputFile(settings.judge, settings.encoding))
                models.append(prompt.front_matter.get("model"))
        named = (each.partition(":") for each in models if each)
        return [name.strip() for provider, _, name in named if provider.strip().lower() == "local"]
