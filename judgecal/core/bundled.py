"""The files that ship with judgecal."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds these folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

ITEMS = _ROOT / "items"
PROMPTS = _ROOT / "prompts"
DEMO = _ROOT / "examples" / "demo"
