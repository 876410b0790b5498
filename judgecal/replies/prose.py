"""Finds verdicts that no key names: in a sentence, as an opening word or as a last line."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from judgecal.core.judgments import Label
from judgecal.replies.claims import CONCLUSION, Claim, Rank, around, is_hedged, names_other_scale
from judgecal.replies.text import SENTENCE_END, searchable
from judgecal.replies.values import CRITERION, ENDING, LONGEST, NUMBER, SLOT, read_value, side_of
from judgecal.scales.base import Scale
from judgecal.scales.words import PASS, TIE, TRUTH

_ADVERB = r"(?:(?:clearly|therefore|indeed|definitely|factually|fully|completely|entirely) )?"
_DEGREE = r"(?:(?:clearly|therefore|slightly|significantly|marginally|much|far|overall) )?"
_SUBJECT = (
    r"(?:th(?:e|is) (?:(?:\w{1,20}+'s|candidate|given|provided|submitted|predicted|target|ai) )?"
    r"(?:answer|response|candidate|output|submission|summary|solution|reply|story|essay)"
    r"|so (?:it|this)|it(?<!\w it)|this(?<!\w this))"
)
_BETTER = "(?:better|best|superior|preferred|preferable|stronger|winner)"
_ONE = "(?:response|answer|output|choice|option|one)"
_MERIT = "(?:helpful|accurate|correct|relevant|useful|appropriate|faithful)"
_I = r"(?:i|we)(?:'d|'ll|'ve|'m| would| will| have| must| am)?(?: therefore| thus| \w+ly)? "
QUALITY = (  # What a judge rates. A number beside any other noun may be a count.
    r"(?:alignment|depth|empathy|engagement|grammar|safety|style|surprise|tone"
    r"|\w{4,20}+(?<=ness|[ae]nce|ency|.acy|.ity)(?<!sentence|instance)(?<!reference))"
)
_GIVE = (
    r"(?:(?:\w+ )?to |can only |still )?(?:(?:rat|giv|scor|grad|plac|evaluat)(?:e[dn]?|ing)"
    r"|gave|assign|award|rank|put|consider|go with|say(?= \d))"
)
# A form has a group that is named after its verdict, or else ends where the verdict begins.
_SENTENCES = {
    "binary": [
        rf"{_SUBJECT} (?:(?:is|should be (?:marked|graded)(?: as)?) (?:an? )?{_ADVERB}(?=[a-z])"
        r"|(?=passes|fails|does not pass)|(?P<fail>(?:should|must) (?:not pass|fail))"
        r"|(?:(?P<pass>meets|satisfies)|(?P<fail_>does not meet|fails to meet)) "
        r"(?:all (?:of )?)?(?:the )?(?:criteria|criterion|requirements))",
        rf"{_I}(?:(?P<fail__>fail (?:it|this))"
        r"|(?:mark|rate|grade|judge) (?:it |(?:this |the )(?:\w+ (?=as ))?)?(?:as )?(?:an? )?)",
    ],
    "pairwise": [
        rf"(?P<subject>{SLOT}) (?:wins|outperforms {SLOT}"
        rf"|(?:is|was|performed|(?:gives|provide[sd])(?= the| a \w+ {_ONE})) {_DEGREE}"
        rf"(?:(?:the |a )?{_DEGREE}{_BETTER}(?: {_ONE})?(?: (?:than|to|over) {SLOT}| of the two)?"
        rf"|(?P<merit>more {_MERIT}(?:(?:,|,? and) (?:more )?{_MERIT}){{0,3}}(?: than {SLOT})?)"
        rf"|(?:worse than|inferior to) (?P<slot>{SLOT})))",
        rf"(?:{_I}(?:prefer|choose|pick|select)|the {_BETTER} \w+ is) (?!a \w)(?P<slot_>{SLOT})"
        rf"(?: over {SLOT})?",
        rf"(?P<tie>(?:it's|it is|this is|{_I}(?:call|consider) (?:it|this)) a (?:tie|draw)"
        rf"|(?:both|the two)(?: \w+| {SLOT} and {SLOT})? are (?:tied|equally (?:good|bad))"
        rf"|neither(?: \w+)? is {_DEGREE}better(?: than the other)?)",
    ],
    # A number is a score if the judge gives it, a word for rating leads to it, or it has a unit.
    "score": [
        rf"{_I}{_GIVE} (?:(?:it|th\w+(?: (?!above|below|over|under)\w+){{0,2}}) |"
        r"""|(?:(?!below|above|than|least|between|not? |if |\w+ould)[\w'"-]+,? ){0,30}?"""
        r"(?:(?:an?(?: \w+(?= \d))?|a[st]|(?:score|rating|grade) of) |\w+:\s(?!.*\n\d|1[.)] )"
        rf'|(?<! to | of )(?=[\d.]+(?:/| out| star| on| for))))"?(?={NUMBER}(?! to |-\d| of th))',
        r"(?:scor(?:es?|ed(?= a| \d)|ing)|rat(?:e[sd]|ing)|earn\w*|deserv\w*|receiv\w*|merit\w*"
        r"|warrant\w*|graded?|gets|get(?= a)|ranks)(?<!to get)(?<!to earn)(?<!to receive)"
        r"(?:(?: (?:for|of|i)(?: \w+){1,5}?)? (?:is|would be)| (?:for|of) th[\w ]{1,20}:"
        rf"| (?:of|as|at|only))? (?:an? (?:\w+ )?|the \w+ score of )?(?={NUMBER})",
        rf"(?:(?:{_SUBJECT}|say it|say th\w+ \w+) (?:is|is only|would be(?!.{{0,20}} with ))|at|and"
        r"|it's|it|giv(?:ing|en?)(?: \w+){0,2}|about|think|say|so|hence) an? (?=\d)",
        rf"(?:the (?:\w++'s |level of )?{QUALITY}(?: \w+)?(?: (?:of|in) th\w+ \w+)? is|a(?<=, a)n?"
        rf"|the answer is|a {QUALITY} (?:level|factor) of|(?<=\n){QUALITY}) (?:an? )?(?=\d)",
        r"(?:an? |solid |is |say |so |overall |around |(?<=, |.\())"
        rf"(?={NUMBER}(?:/\d++(?!\):)| out| star))",
    ],
    "categories": [
        r"(?:classif|categori[sz]|label)\w{0,4} (?:\w{1,20} ){0,3}as (?:an? )?",
        r"(?:th(?:e|is) (?:overall )?\w{1,20}|it|this) is (?:an? )?",
    ],
}
_SENTENCES["ordered"] = _SENTENCES["categories"]
_SECOND_THOUGHTS = (
    r"(?P<retraction>wait(?<!\"wait)[,!.]|on second thought|scratch that|i take that back)"
    r"|(?<!\w )(?P<revision>actually|correct(?:ion|ed)|revised|updated|sorry|hmm|hold on"
    r"|on reflection|(?:no|rather)(?=(?:,| -) (?!not )\w++ ?\w*+(?![\w' ]))|i meant?|make that)"
)
_OBJECTION = re.compile(
    r"(?i)\b(?:but|however|(?:al)?though|yet|except|apart from|unfortunately|should have)\b"
    r"|, (?:not|while)\b|^,? and (?:the|its?|an?|there|this) "
)
is_listed = re.compile(r"(?m)^(?:[-•]|\d+[.)]) .*\Z").search  # Takes the text before a claim
_POLITE = re.compile(rf"(?i)(?:based on[^,]*, )?{_SUBJECT}\S* (?:\w+ )?would(?![^.]* with )")
_ASPECT = re.compile(r"(?i)^ ?(?:for|on)\b|\b(?:in terms of|regarding|as for|when it comes to)\b")
_GOES_ON = re.compile(
    r" (?:and (?!\d|a half)|in this case|with |which "
    r"|(?:is|seems|would be) (?:appropriate|fair|given|assigned|warranted|justified))"
)
# A is better, but unsafe, so ...  /  I give the plot a 4, the style a 2  /  ... down to 3
_REVERSAL = re.compile(
    rf", but [^.]*(?:{CONCLUSION.pattern}|\b(?:down|up|it|that|score) to (?:an? )?\d)"
    r"|,? (?:and )?the \w+ an? \d"
)
_LEADING_MARKS = re.compile(r"^\W+(?=\w)")
_SMALL_TALK = re.compile(
    r"(?i)(?:good|right|first|one point)\b|(?:\d|one),(?! because| since| as )|(?-i:Correct):"
    r"|\w+, I (?:can help|cannot|can't|will|understand)"
)


@cache
def _sentence_forms(kind: str) -> re.Pattern[str]:
    forms = "|".join([*_SENTENCES.get(kind, ()), _SECOND_THOUGHTS])
    return re.compile(rf"""[\n "'(\[](?:{forms})""")


def in_sentences(text: str, scale: Scale) -> Iterator[Claim]:
    for found in _sentence_forms(scale.kind).finditer(searchable(text)):
        form = (found.lastgroup or "").rstrip("_")
        verdict, end = _verdict(found, form, text, scale)
        words, before, after, place = around(text, found.start(), end)
        if form == "retraction" or (form == "revision" and verdict is not None):
            yield Claim(Rank.FINAL, verdict, words, before, after, place, hedged=True, name=form)
        if verdict is None or form == "revision":
            continue
        sentence = SENTENCE_END.split(before)[-1]
        concludes = bool(CONCLUSION.search(sentence)) or after.startswith(" overall")
        is_criterion = scale.bounds and CRITERION.match(after)
        # Anything else after the verdict narrows it, as in "better at spelling".
        is_whole = is_criterion or ENDING.match(after) or _GOES_ON.match(after)
        # Praise may only lead up to a fault: "It is correct. The source is made up."
        is_praise = verdict == PASS or form == "merit"
        is_final = PASS in words.lower() or (concludes and verdict != PASS)
        if scale.bounds and "would" in sentence and (concludes or _POLITE.match(sentence + after)):
            sentence = sentence.replace(" would", "")
        hedged = bool(
            (is_praise and not is_final and any(SENTENCE_END.split(after)[1:]))
            or (is_praise and _OBJECTION.search(after))
            or not (is_whole or (concludes and after.startswith((" for ", " in this "))))
            or is_hedged(sentence, after)
            or (not concludes and not scale.bounds and _ASPECT.search(sentence))
            or (form == "merit" and before and not concludes)
            or (scale.bounds and names_other_scale((sentence + words).partition("scale")[2], scale))
            or (not scale.bounds and before.endswith((" of ", " in ")))  # Half of it is correct.
            or _REVERSAL.match(after)
        )
        rank = Rank.ANSWER if concludes and not is_criterion else Rank.PROSE
        if scale.bounds and not concludes and before:  # It may be in a breakdown.
            is_part = (is_criterion or words[0] != "I") and re.search(r": ?\d", text[:end])
            rank = Rank.PART if is_part or before.endswith("(") or is_listed(before) else rank
        yield Claim(rank, verdict, words, before, after, place, hedged)


def _verdict(found: re.Match[str], form: str, text: str, scale: Scale) -> tuple[Label | None, int]:
    """The verdict of a sentence, and where it ends."""
    rest = text[(end := found.end() - 1) : end + LONGEST].partition("\n")[0]
    if form in ("subject", "merit", "slot"):
        return side_of(found["slot"] or found["slot_"] or found["subject"]), end
    if form == "revision":  # Its verdict is the last label in its line.
        for at in range(len(rest), 0, -1):
            if rest[at - 1] == " " and (value := read_value(rest[at:], scale)):
                return value.verdict, end + at + value.end
    if form:
        return None if form in ("retraction", "revision") else form, end
    value = read_value(_GOES_ON.split(rest, 1)[0], scale)
    # "The answer is no" is about the item's question.
    if not value or (scale.kind == "binary" and rest[: value.end].lower() in TRUTH):
        return None, end
    return value.verdict, end + value.end


def in_bare_words(text: str, scale: Scale) -> Iterator[Claim]:
    """Labels that open a sentence. In mid-reply they are hedged, so cannot decide."""
    starts = (0, *map(re.Match.end, SENTENCE_END.finditer(text)))
    values = [(at, read_value(text[at : at + LONGEST], scale)) for at in starts]
    words = [word for at, said in values if said and (word := _bare_word(text, at, *said, scale))]
    # "Response A" over one paragraph and "Response B" over the next are headings.
    if scale.kind != "binary" and any(w.hedged and w.verdict != words[0].verdict for w in words):
        words[0] = words[0]._replace(rank=Rank.PART, hedged=True)
    yield from words


def _bare_word(text: str, start: int, verdict: Label, length: int, scale: Scale) -> Claim | None:
    word = _LEADING_MARKS.sub("", text[start : start + length])
    _, before, after, place = around(text, start + length - len(word), start + length)
    rest, more_lines, _ = after.partition("\n")
    alone = not re.search(r"[\w:?]", rest)
    is_reply = word.lower() in TRUTH and before.endswith(("? ", "?\n", ":\n"))  # Is it rude? Yes
    is_key = rest.startswith(":") and len(word) > 1 and len(rest.split()) < 4  # Correct: partly
    if is_reply or is_key or (word[0].isdigit() and _is_numbering(text, start, word + rest, scale)):
        return None
    if start == 0:
        decides = alone or _is_opening_verdict(word, rest, verdict, scale)
    else:
        is_entry = before.endswith(("- ", "• ")) or (scale.bounds and before.endswith(". ("))
        decides = alone and not more_lines and not is_entry
    rank = Rank.PART if not decides else Rank.STATED if alone else Rank.ANSWER
    hedged = not decides or is_hedged("", after)
    return Claim(rank, verdict, word, before, after, place, hedged, bare=True)


def _is_numbering(text: str, start: int, line: str, scale: Scale) -> bool:
    """Whether a line opens with a list's number, though the reply may be cut off after it."""
    found = re.match(r"(\d\d?)(?:[.)]?$|[.)] (\S))", line)
    if not found or not (start or (found[1] == "1" and found[2])):
        return False
    neighbour = (int(found[1]) - 1 if start else 2) in _list_numbers(text)
    is_label = scale.bounds or found[1] != "1" or (start and "1" in scale.words)
    return bool(neighbour or (start and found[2]) or not is_label)


@lru_cache(maxsize=1)
def _list_numbers(text: str) -> set[int]:
    return set(map(int, re.findall(r"(?m)^(\d\d?)(?:[.)] |[.)]?\Z)", text)))


def _is_opening_verdict(word: str, rest: str, verdict: Label, scale: Scale) -> bool:
    """Whether a first word is a verdict: in `Yes, it is`, but not in `Good, now let me check`."""
    sentence = SENTENCE_END.split(rest)[0].lstrip("\"')")
    if verdict == PASS and sentence and PASS not in word.lower() and _OBJECTION.search(rest):
        # The yes of "Yes, it is polite" may only concede that, unless its sentence is a verdict.
        meanings = map(scale.read, reversed(sentence.rstrip(".").split()))
        if PASS not in meanings or _OBJECTION.search(sentence):
            return False
    pauses = [*"],:(-.", "for ", "on ", "in "]
    if scale.kind == "pairwise" and (" " in word or rest[0] in ",:"):  # It may be only described.
        chooses = verdict == TIE or " better" in sentence or " more " in sentence
        pauses = [":"] if len(word) == 1 and chooses else []
    is_choice = (word + rest)[1] == ")" and (word.isupper() or bool(scale.bounds and verdict != 1))
    is_set_off = not sentence or sentence.lstrip().startswith((*pauses, "because", "since"))
    return (is_choice or is_set_off) and not _SMALL_TALK.match(word + rest)
