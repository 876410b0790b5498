"""A folder of results, in which no input and no file of the user's is ever changed."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from itertools import count
from pathlib import Path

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
# The probe has a folder of its own, as REPORT.md is report.md where names ignore case.
RUN_RESULTS = (*REPORTS, "action.json", *(f"probe/{name}" for name in PROBE_RESULTS))
"""The files that say how a run ended."""
RUN_FOLDER = (
    *RUN_RESULTS,
    MANIFEST,
    REPLIES_FILE,
    "items.jsonl",
    f"probe/{RUN_FILES}",
    "prompts/*",
)


class Folder:
    """A folder of results. Its methods take paths in it, or patterns for them."""

    def __init__(self, spec: FolderSpec) -> None:
        self.path = spec.path
        self._inputs = list(spec.inputs.values())
        # These inputs stand where their own copies would go.
        copies = {f"prompts/{setting}.md": path for setting, path in spec.inputs.items()}
        copies |= {f"inputs/{setting}{path.suffix}": path for setting, path in spec.inputs.items()}
        if spec.replays and (spec.replays / REPLIES_FILE).exists():
            copies |= {name: spec.replays / name for name in (REPLIES_FILE, MANIFEST)}
        self._in_place = {n for n, path in copies.items() if files.is_among(self.path / n, [path])}

    def clear(self, patterns: Iterable[str]) -> None:
        """Removes an earlier run's files, which would otherwise pass for this one's."""
        with self._writing(InputError):
            self._adopt_unlisted_run()
            self._remove(patterns)

    def reserve(self, patterns: Sequence[str]) -> None:
        """Refuses, before any call, a folder in which these files cannot or must not be written."""
        with self._writing(InputError):
            self._adopt_unlisted_run()
            for path in self._find(patterns):
                if files.is_among(path, self._inputs):
                    raise InputError(
                        f"{path} is an input, and would be overwritten. Set another `out`."
                    )
                if not files.is_ours(path):
                    why = (
                        "it was changed after judgecal wrote it"
                        if files.was_ours(path)
                        else "judgecal did not write it"
                    )
                    raise InputError(
                        f"{path} would be overwritten, and {why}. "
                        "Move it, or set `out` to another folder."
                    )
            files.prepare(self.path)

    def write(self, contents: Files, replacing: Iterable[str]) -> None:
        with self._writing(RunError):
            self._remove(replacing)
            for name, chunks in contents.items():
                path = self.path / name
                if name in self._in_place:
                    continue
                if self._is_behind_link(path) or files.is_among(path, self._inputs):
                    raise FileExistsError(0, "It leads to another file", str(path))
                files.write(path, chunks, keeps_part=name == REPLIES_FILE)

    def _find(self, patterns: Iterable[str]) -> list[Path]:
        names = (n for pattern in patterns for n in sorted(glob(pattern, root_dir=self.path)))  # noqa: PTH207
        paths = (self.path / name for name in names if Path(name).as_posix() not in self._in_place)
        return [path for path in paths if not self._is_behind_link(path)]

    def _remove(self, patterns: Iterable[str]) -> None:
        for path in self._find(patterns):
            if not files.is_among(path, self._inputs):
                files.remove(path)

    def _is_behind_link(self, path: Path) -> bool:
        return path.parent != self.path and path.parent.is_symlink()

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
        found = [path for path in self._find(_unlisted_run(self.path)) if path.is_file()]
        if not found:
            return
        names = (self.path / f"earlier-run{f'-{n}' if n > 1 else ''}.zip" for n in count(1))
        with zipfile.ZipFile(
            next(n for n in names if not os.path.lexists(n)), "x", zipfile.ZIP_DEFLATED
        ) as archive:
            for path in filter(lambda path: not path.is_symlink(), found):
                archive.write(path, path.relative_to(self.path))
        for path in found:
            files.claim(path)


def _unlisted_run(folder: Path) -> list[str]:
    """The files of a run that judgecal's own manifest or aggregate shows, but no checksum does."""

    def unlisted(name: str) -> object:
        with suppress(OSError, ValueError, RecursionError):
            return (
                None if files.was_ours(folder / name) else json.loads((folder / name).read_bytes())
            )
        return None

    names: list[str] = []
    match unlisted(AGGREGATE):
        case {"aggregate": {"regime_guess": str()}}:
            names += PROBE_FILES
    match unlisted(MANIFEST):
        case {"judgecal": str(), "format": int(), "prompts": dict(prompts)}:
            names += [name for name in RUN_FOLDER if name != "prompts/*"]
            names += [
                f"prompts/{path.name}"
                for path in folder.glob("prompts/*.md")
                if path.is_file() and path.read_bytes() == str(prompts.get(path.stem)).encode()
            ]
    return names
