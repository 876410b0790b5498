import re
from pathlib import Path

from judgecal.core import limits

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")


def test_the_page_s_prompts_work_on_its_labels(save, load):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
    labels = load(save("labels.csv", blocks["csv"]))
    for language in ("markdown", "json"):
        sent = labels.bind(blocks[language]).fill(labels.items[1])
        assert "Question: Do you ship to Norway?\nAnswer: We sell shoes." in sent[-1].content


def test_the_page_states_every_limit():
    stated = re.findall(r"\d[\d,]*\d(?: MB)?|\d MB", PAGE.partition("## Limits")[2])
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert (f"{value // limits.MB} MB" if "BYTES" in name else f"{value:,}") in stated
