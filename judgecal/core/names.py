"""The usual names for columns, and how a name or a dotted path finds its value in a row."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path

from judgecal.core.values import to_text


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The form in which names are compared: `Model answer?` and `model_answer` are one name."""
    return re.sub(r"[^\w.]|_", "", name.casefold()) or name


def _names(*parts: str) -> tuple[str, ...]:
    """Every way to join one word from each part."""
    return tuple(fold("".join(words)) for words in product(*(part.split() for part in parts)))


_JUDGMENTS = "label verdict score rating grade judgment judgement preference decision eval pass"

IDS = _names("id item_id example_id sample_id case_id test_id uid uuid idx question_id")
KEYS = (*IDS, *_names("trace span observation task record", "id"))
"""Names for a column by which two files may be joined."""
VOTERS = (
    *_names("annotator rater labeler labeller reviewer worker coder voter", "id name email"),
    *_names("annotator rater labeler labeller reviewer worker coder voter"),
    *_names("annotated labeled labelled rated reviewed completed", "by"),
)
INPUTS = (
    *_names("input inputs question prompt query instruction user_input user_message request"),
    *_names("messages conversation transcript"),
)
OUTPUTS = (
    *_names("output outputs answer response completion prediction generation reply candidate"),
    *_names("model actual generated ai assistant bot llm", "output answer response"),
)
PAIRS = tuple(
    (stem + first, stem + second)
    for stem in (*OUTPUTS, *_names("assistant summary text conversation"))
    for first, second in ("ab", "12")
)
PLAIN_LABELS = _names("label labels score rating grade preference winner")
"""Names for a label that may as well be a fact about the item."""
LABELS = (
    *PLAIN_LABELS,
    *_names("verdict judgment judgement human"),
    *_names("pass passed pass_fail pass/fail correct is_correct acceptable annotation"),
    *_names("human gold expert true expected manual final reviewer annotator", _JUDGMENTS),
    *_names("human_labels human_annotation human_winner"),
)
IMAGES = (
    *_names("image images img photo photos picture screenshot screenshots"),
    *_names("image screenshot", "url urls path paths file files"),
)
_CONTEXT = {
    *INPUTS,
    *IMAGES,
    *_names("context contexts retrieved_context retrieved_contexts retrieval_context"),
    *_names("document documents passage passages article source_text"),
    *_names("system_prompt history chat_history task criteria"),
    *_names("reference references ground_truth"),
    *_names("reference expected gold correct ideal", "answer answers output response"),
}
NOTE, SAMPLING, EARLIER = "label_note", "sampling_code", "earlier_label"
"""The columns that `judgecal label` writes beside a label. No judge is shown them."""
FORMATS = "cell_formats"
"""The column that says which of a row's cells judgecal had to write in another form."""
OUTPUT_ROLES = {1: ("output",), 2: ("output_a", "output_b")}
VERDICTS = _names("judge llm model gpt ai predicted", _JUDGMENTS)
ANNOTATOR = re.compile(r"(annotator|rater|labell?er|reviewer|human)(\d+|[a-e])(label|score)?")
SURELY_HUMAN = re.compile(r"label|human|gold|expert|expected|true|manual|reviewer|annotat")


def listing(columns: Iterable[str]) -> str:
    return f"Columns: {', '.join(columns)}"[:500]


def among(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name; an exact match beats one in another letter case."""
    matches = [column for column in columns if fold(column) == fold(name)]
    return name if name in matches else next(iter(matches), None)


def called(usual: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The columns with one of the usual names, the most usual first."""
    found = [column for column in columns if fold(column) in usual]
    return sorted(found, key=lambda column: usual.index(fold(column)))


def context(fields: Mapping[str, str]) -> dict[str, str]:
    """The fields that an output is judged against, in an order that the file cannot change."""
    return {name: fields[name] for name in _context_names(tuple(fields))}


@lru_cache(maxsize=64)
def _context_names(columns: tuple[str, ...]) -> list[str]:
    return sorted(name for name in columns if fold(name) in _CONTEXT)


def may_hold_labels(column: str) -> bool:
    """Whether its name is one that labels, votes or verdicts go by."""
    name = fold(column)
    return name in LABELS or name in VERDICTS or bool(ANNOTATOR.fullmatch(name))


def is_within(path: str, outer: str) -> bool:
    """Whether `path` is `outer` or leads into it."""
    return f"{fold(path)}.".startswith(f"{fold(outer)}.")


def cell(row: Mapping[str, str], path: str) -> str | None:
    """The text in a column, or at a dotted path into its JSON. None where there is no such."""
    if path in row:
        return row[path]
    found = follow(row, path)
    return to_text(found[0]) if found else None


def follow(value: object, path: str) -> tuple[object] | None:
    """What is found comes in a tuple, since it may be JSON's null."""
    if isinstance(value, str):
        value = unpack(value)
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if not re.fullmatch(r"-?\d{1,9}", index) or not -len(value) <= int(index) < len(value):
            return None
        return follow(value[int(index)], rest) if rest else (value[int(index)],)
    if not isinstance(value, Mapping):
        return None
    if (key := among(path, value)) is not None:
        return (value[key],)
    # A key can hold dots of its own, so any of them may be the step.
    for dot in re.finditer(r"\.", path):
        key = among(path[: dot.start()], value)
        if key is not None and (found := follow(value[key], path[dot.end() :])):
            return found
    return None


@lru_cache(maxsize=4)
def unpack(text: str) -> object:
    """The JSON value that a cell holds, if any. Cached: several paths often lead into one cell."""
    try:
        value: object = json.loads(text)
        to_text(value)  # Checks the nesting.
    except (ValueError, RecursionError):
        return None
    return value


ITEM_FILES = ("labels", "data")
"""The settings whose files decide which items are measured."""
TABLE_FILES = (*ITEM_FILES, "verdicts", "verdicts_b", "base_labels")
"""The settings that name a table of items. Any of them may hold the items' text."""
INPUT_FILES = (
    "judge",
    "judge_b",
    *TABLE_FILES,
    "items",
    "probe_prompt",
    "schema",
    "tool",
)
"""The settings that name a file to read."""
JUDGE_FILES = ("judge", "judge_b", "schema", "tool")
"""Those of them that are part of a judge."""


def split_function(path: Path) -> tuple[Path, str]:
    """The file and the name in FILE.py:NAME. Any other path has an empty name."""
    found = re.fullmatch(r"(.+\.py)::?([\w.]+)", path.name)
    return (path.with_name(found[1]), found[2]) if found else (path, "")


def part_name(check: str, criterion: str) -> str:
    return "/".join(filter(None, (check, criterion)))


def folder_name(name: str) -> str:
    """A criterion is named after a column, which may have any character."""
    return re.sub(r"[^\w.-]+|^\.+", "-", name)[:60]


def option_name(field: str) -> str:
    return field.replace("_", "-")
