import re
from pathlib import Path

from judgecal.core.specs import InputFile
from judgecal.probing.items import load_items
from judgecal.results.probe import RULES

PAGE = (Path(__file__).parents[2] / "docs" / "probe.md").read_text(encoding="utf-8")


def test_the_page_lists_the_rules_in_order():
    rows = re.findall(r"^\| ([A-Z_]+) \| (.+?) \|", PAGE, re.MULTILINE)
    assert rows == [(rule.regime, rule.condition) for rule in RULES]


def test_the_pages_items_file_loads(tmp_path):
    path = tmp_path / "items.json"
    path.write_text(re.search(r"```json(.+?)```", PAGE, re.DOTALL)[1])
    assert load_items(InputFile(path)).expected == (3, 5, 1, 2)
