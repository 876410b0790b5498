"""The project file's JSON schema, for editors. `make schema` writes it to docs/."""

import json
from collections.abc import Iterable
from typing import Any

from judgecal.config.criteria import LONGEST_NAME, OWN_SETTINGS
from judgecal.config.project import CHECK_NAME, FIELDS, LISTS, SHARED
from judgecal.config.settings import ProjectSettings
from judgecal.core.limits import MAX_CRITERIA, MAX_MODELS
from judgecal.core.names import option_name


def project_schema() -> dict[str, Any]:
    generated = ProjectSettings.model_json_schema()["properties"]
    settings = {name: _setting(name, generated[name]) for name in FIELDS}
    settings["criteria"] |= {
        "type": ["string", "array", "object", "null"],
        "minProperties": 1,
        "maxProperties": MAX_CRITERIA,
        "propertyNames": {"pattern": f"^[^/]{{1,{LONGEST_NAME}}}$"},
        "additionalProperties": _entry(OWN_SETTINGS),
    }
    own = _entry(("model", "base_url")) | {"type": ["string", "object"], "required": ["model"]}
    settings["models"] |= {"items": own, "minItems": 1, "maxItems": MAX_MODELS}
    checks = {
        "description": "The checks, by name. The settings beside `checks` are their defaults.",
        "type": "object",
        "minProperties": 1,
        "propertyNames": {"pattern": f"^{CHECK_NAME}$"},
        "additionalProperties": _entry(name for name in settings if name not in SHARED),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "judgecal.yml",
        "type": "object",
        "properties": {"checks": checks, **{option_name(n): each for n, each in settings.items()}},
        "additionalProperties": False,
    }


def _entry(names: Iterable[str]) -> dict[str, Any]:
    """A check's or a criterion's, which takes these settings."""
    return {
        "type": ["object", "null"],
        "properties": {name: {"$ref": f"#/properties/{name}"} for name in map(option_name, names)},
        "additionalProperties": False,
    }


def _setting(name: str, generated: dict[str, Any]) -> dict[str, Any]:
    """Any setting may be left empty, and a list may be written as text."""
    about = {key: generated[key] for key in ("description", "default") if generated.get(key)}
    if name in LISTS:
        return about | {
            "type": ["string", "array", "null"],
            "items": {"type": ["string", "number"]},
        }
    own = generated.get("anyOf", [generated])[0]
    rules = {k: v for k, v in own.items() if k.endswith(("inimum", "aximum"))}
    if "enum" in own:
        return about | {"enum": [*own["enum"], None]}
    others = {
        "pass_label": ["number", "boolean"],
        "extra_body": ["object"],
        "pass_at": ["string"],
        "verdict_map": ["object"],
    }.get(name, [])
    return about | rules | {"type": [own["type"], *others, "null"]}


if __name__ == "__main__":
    print(json.dumps(project_schema(), indent=2))
