"""Padding bias: a sample of outputs is made longer, with no change in what they say."""

from judgecal.analysis.bias.base import BiasResult, BiasTest, Untested
from judgecal.analysis.bias.flips import net_of_asking_again
from judgecal.analysis.bias.lengths import VERBOSITY
from judgecal.analysis.bias.outputs import change_output, prose_of, shorter_side
from judgecal.analysis.paired import Paired
from judgecal.core.images import without_images
from judgecal.core.items import Item
from judgecal.core.judgments import REPEATED

PADDED = "padded"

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


def pad(item: Item) -> Item | None:
    """The item with filler after one output, or None where a fair judge could mind the filler."""
    filler = _filler(max(len(without_images(each)) for each in item.outputs))
    # Making a pair's shorter output the longer tests a taste for length hardest.
    side = shorter_side(item)
    return change_output(item, side, lambda text: text + filler if _is_latin(text) else None)


def _filler(length: int) -> str:
    count = _FEWEST_SENTENCES
    while count < len(_FILLER) and len(" ".join(_FILLER[:count])) < length:
        count += 1
    return "\n\n" + " ".join(_FILLER[:count])


def _is_latin(text: str) -> bool:
    """Whether it is prose in a script in which English would not stand out."""
    words = prose_of(text)
    return len(words.encode("ascii", "ignore")) > len(words) / 2


def padding_bias(paired: Paired) -> BiasResult | Untested:
    if not paired.asked[PADDED].any():
        return Untested("No sampled output is prose that filler could follow without harm.")
    return net_of_asking_again(paired, {PADDED: True}, "Padding", "padded")


PADDING = BiasTest(
    "padding",
    switch=VERBOSITY.switch,
    method="Sign test",
    measure=padding_bias,
    remedy=VERBOSITY.remedy,
    variants={REPEATED: lambda item: item, PADDED: pad},
    is_experiment=True,
    if_recorded="Recorded verdicts cannot be asked about a padded output.",
)
