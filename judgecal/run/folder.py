"""A folder of results, in which no input and no file of the user's is ever changed."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from glob import glob
from itertools import count
from pathlib import Path

from judgecal.core.names import INPUT_FILES, option_name
from judgecal.core.specs import FolderSpec
from judgecal.errors import InputError, JudgecalError, RunError
from judgecal.models.transcript import MANIFEST, REPLIES_FILE
from judgecal.probing.files import AGGREGATE, RUN_FILES
from judgecal.run import files

Files = Mapping[str, Iterable[bytes]]
"""The content of each file, by its path in the folder."""

PROBE_RESULTS = (AGGREGATE, "REPORT.md")
PROBE_FILES = (RUN_FILES, *PROBE_RESULTS)
REPORTS = ("report.json", "report.md", "report.html", "junit.xml")
CHECKS = "checks"
"""Where each check has a folder, if there are several, and in that each model and criterion."""


def _of_each_check(*names: str) -> list[str]:
    prefixes = ("", *(f"{CHECKS}/{'*/' * depth}" for depth in (1, 2, 3)))
    return [prefix + name for prefix in prefixes for name in names]


# The probe has a folder of its own, as REPORT.md is report.md where names ignore case.
RUN_RESULTS = (
    "action.json",
    *_of_each_check(*REPORTS, *(f"probe/{name}" for name in PROBE_RESULTS)),
)
"""The files that say how a run ended."""
RUN_FOLDER = (
    *RUN_RESULTS,
    MANIFEST,
    REPLIES_FILE,
    *_of_each_check("items.jsonl", f"probe/{RUN_FILES}", "prompts/*"),
)
INPUT_COPIES = tuple(
    f"inputs/{side}{pattern}"
    for side in ("", "base/")
    for pattern in ("judgecal.*", *_of_each_check(*(f"{option_name(n)}.*" for n in INPUT_FILES)))
)
"""What the Action adds, so that its artifact can be replayed."""


class Folder:
    """A folder of results. Its methods take paths in it, or patterns for them."""

    def __init__(self, spec: FolderSpec) -> None:
        self.path, self.replays = spec.path, spec.replays
        self.inputs = list(spec.inputs.values())
        # These inputs stand where their own copies would go.
        copies = {
            f"{folder}/{setting}{path.suffix}": path
            for setting, path in spec.inputs.items()
            for folder in ("prompts", "inputs")
        }
        if spec.replays:
            copies[REPLIES_FILE] = spec.replays / REPLIES_FILE
        self._in_place = {n for n, path in copies.items() if files.is_among(self.path / n, [path])}

    @property
    def is_replayed(self) -> bool:
        """Whether the run takes its replies from this folder, which then keeps them all."""
        return REPLIES_FILE in self._in_place

    def has_name(self, path: Path | None, patterns: Iterable[str]) -> bool:
        """Whether a path, which need not exist, is one of these in the folder."""
        name = os.path.relpath(path.resolve(), self.path.resolve()) if path else ""
        return any(fnmatch(name, pattern) for pattern in patterns)

    def clear(self, patterns: Iterable[str]) -> None:
        """Removes an earlier run's files, which would otherwise pass for this one's."""
        with self._writing(InputError):
            self._adopt_unlisted_run()
            self._remove(patterns)

    def check_writable(self, patterns: Sequence[str]) -> None:
        """Refuses, before any call, a folder in which these files cannot or must not be written."""
        with self._writing(InputError):
            self._adopt_unlisted_run()
            for path in self._find(patterns):
                if files.is_among(path, self.inputs):
                    raise InputError(
                        f"{path} is an input, and would be overwritten. Set another `out`."
                    )
                if not files.is_ours(path):
                    raise InputError(
                        f"{path} would be overwritten, and judgecal did not write it, or it was "
                        "changed since. Move it, or set `out` to another folder."
                    )
            files.prepare(self.path)

    def write(self, contents: Files, replacing: Iterable[str]) -> None:
        with self._writing(RunError):
            # These two hold the last run's replies, until new ones take their place.
            self._remove(set(replacing) - ({REPLIES_FILE, MANIFEST} & contents.keys()))
            for name, chunks in contents.items():
                path = self.path / name
                if name in self._in_place:
                    continue
                if self._is_behind_link(path) or files.is_among(path, self.inputs):
                    raise FileExistsError(0, "It leads to another file", str(path))
                files.write(path, chunks, keeps_part=name == REPLIES_FILE)

    def _find(self, patterns: Iterable[str]) -> list[Path]:
        names = (n for pattern in patterns for n in sorted(glob(pattern, root_dir=self.path)))  # noqa: PTH207
        paths = (self.path / name for name in names if Path(name).as_posix() not in self._in_place)
        return [path for path in paths if not self._is_behind_link(path)]

    def _remove(self, patterns: Iterable[str]) -> None:
        for path in self._find(patterns):
            if not files.is_among(path, self.inputs):
                files.remove(path)

    def _is_behind_link(self, path: Path) -> bool:
        return any((self.path / up).is_symlink() for up in path.relative_to(self.path).parents[:-1])

    @contextmanager
    def _writing(self, error_type: type[JudgecalError]) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise error_type(
                f"Cannot write {error.filename or f'in {self.path}'}: {error.strerror}. "
                "Make room, or set `out` to another folder."
            ) from error

    def _adopt_unlisted_run(self) -> None:
        """Takes over a run that has no checksums. It may have been edited, so it is zipped."""
        paths = self._find(_unlisted_run(self.path))
        found = [path for path in paths if path.is_file() and not path.is_symlink()]
        if not found:
            return
        names = (self.path / f"earlier-run{f'-{n}' if n > 1 else ''}.zip" for n in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        try:
            with zipfile.ZipFile(backup, "w", zipfile.ZIP_DEFLATED) as archive:
                for path in found:
                    archive.write(path, path.relative_to(self.path))
        except OSError:
            backup.unlink(missing_ok=True)
            raise
        for path in found:
            files.record_checksum(path)


def _unlisted_run(folder: Path) -> list[str]:
    """The files of a run whose checksums are missing: 1.0.0 wrote it, or git changed line ends."""

    def unlisted(name: str) -> object:
        with suppress(OSError, ValueError, RecursionError):
            if not files.is_ours(folder / name):
                return json.loads((folder / name).read_bytes())
        return None

    names: list[str] = []
    match unlisted(AGGREGATE):
        case {"aggregate": {"regime_guess": str()}}:
            names += PROBE_FILES
    match unlisted(MANIFEST):
        case {"judgecal": str(), "format": int(), "prompts": dict(prompts)}:
            names += [name for name in RUN_FOLDER if not name.endswith("prompts/*")]
            names += [
                f"prompts/{path.name}"
                for path in folder.glob("prompts/*.*")
                if path.is_file()
                and path.read_bytes().splitlines()
                == f"{prompts.get(path.stem)}".encode().splitlines()
            ]
            match unlisted("action.json"):
                case {"version": int(), "finished": bool()}:
                    names += ["history.json", *INPUT_COPIES]
    return names
