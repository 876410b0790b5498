"""Applies a correction to a prompt file's text, and writes the change as a diff."""

import difflib
import io
import json
from pathlib import Path

from judgecal.core.prompt import Prompt
from judgecal.errors import InputError
from judgecal.prompts.yaml_text import with_content
from judgecal.report.escape import plain
from judgecal.results.validation import Correction


def corrected_text(prompt: Prompt, correction: Correction) -> str:
    """The whole file, with its front matter and its line ends as they were."""
    # An edit can hold an item's or a model's words, and the diff is printed.
    body, before, after = prompt.body, correction.before, plain(correction.after)
    after += "\n" * correction.after.endswith("\n")
    if prompt.layout != "yaml":
        body = body.replace(_as_saved(before, prompt), _as_saved(after, prompt), 1)
    elif old := next((each.content for each in prompt.messages if before in each.content), None):
        body = with_content(body, old, old.replace(before, after, 1))
    return prompt.text.removesuffix(prompt.body) + body


def _as_saved(text: str, prompt: Prompt) -> str:
    if prompt.layout == "json":
        return json.dumps(text, ensure_ascii=prompt.body.isascii())[1:-1]
    return text.replace("\n", "\r\n") if "\r\n" in prompt.body else text


def saved_text(path: Path) -> str:
    """The file as git sees it, byte-order mark and all."""
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} must be UTF-8 for a diff to apply. Save it as that.") from None


def diff_folder(path: Path) -> Path:
    """Where `git apply` must run: it refuses a path that leads out of the current folder."""
    return Path() if path.resolve().is_relative_to(Path.cwd()) else path.resolve().parent


def unified_diff(path: Path, before: str, after: str) -> str:
    name = path.resolve().relative_to(diff_folder(path).resolve()).as_posix()
    name += "\t" * (" " in name)  # `patch` would end the name at its space
    old, new = (io.StringIO(text, newline="\n").readlines() for text in (before, after))
    lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)
