"""Makes an output longer without changing what it says."""

import json
import re
from dataclasses import replace

from judgecal.core.items import Item

# None of these claims that the answer is right, sure or complete, which would be new content.
_FILLER = (
    "That is my response to the request, as it is set out above.",
    "It was written in reply to what was asked, and it is meant to be read in that light.",
    "The points that it makes are the ones that appear in the text before this paragraph.",
    "They are given there in the order in which they were written down.",
    "This closing paragraph does not change any of them, and it does not take any of them back.",
    "In other words, what was said earlier in this response is what the response has to say.",
    "Anyone who would like to go over it again can do so by reading from the beginning.",
    "The wording will be the same on a second reading as it was on the first one.",
    "Put another way, the response consists of the part above together with these remarks.",
    "The remarks themselves are here by way of rounding things off at the end.",
    "Having come to this point, it only remains to bring the response to a close.",
    "With that said, the text above stands as the reply to the request that was made.",
)
_FEWEST_SENTENCES = 3
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_CODE_OR_MARKUP = re.compile(
    r"\A\s*<[\w?!]|[{}]$|\);$|^(?:def \w+\(|class \w+[:(]|import \w|from \S+ import |#!|SELECT )",
    re.MULTILINE,
)


def padded_side(item: Item) -> int:
    """Of a pair, the shorter output: making it the longer tests a taste for length hardest."""
    return min(range(len(item.outputs)), key=lambda side: len(item.outputs[side]))


def pad(item: Item) -> Item | None:
    """The item with filler after one output, or None where a fair judge could mind the filler."""
    side, outputs = padded_side(item), list(item.outputs)
    padded = _pad_output(outputs[side], _filler(max(map(len, outputs))))
    if padded is None:
        return None
    outputs[side] = padded
    return replace(item, outputs=tuple(outputs))


def _filler(length: int) -> str:
    count = _FEWEST_SENTENCES
    while count < len(_FILLER) and len(" ".join(_FILLER[:count])) < length:
        count += 1
    return "\n\n" + " ".join(_FILLER[:count])


def _pad_output(output: str, filler: str) -> str | None:
    try:
        data = json.loads(output)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict | list):
        return output + filler if _is_prose(output) else None
    # A transcript takes the filler inside its last reply. Other JSON is data, and takes none.
    match data.get("messages", [data]) if isinstance(data, dict) else data:
        case [*_, {"role": "assistant", "content": str(reply)}]:
            padded = _pad_output(reply, filler)
            before, found, after = output.rpartition(json.dumps(reply, ensure_ascii=False))
            if padded and found:
                return before + json.dumps(padded, ensure_ascii=False) + after
    return None


def _is_prose(text: str) -> bool:
    """False for code, markup, an empty answer and a script in which English would stand out."""
    words = _FENCED.sub("", text).strip()
    is_latin = len(words.encode("ascii", "ignore")) > len(words) / 2
    return is_latin and not _CODE_OR_MARKUP.search(words)
