"""A shortlist through the command and the project file, and options that are given twice."""

import json
import re
import subprocess

import pytest
import typer.main
import yaml

from judgecal.cli.app import app
from judgecal.config.project import ProjectFile
from judgecal.config.resolve import resolve_check
from judgecal.config.settings import Settings
from judgecal.core.specs import InputFile
from judgecal.errors import InputError
from tests.fakes.judges import command, judgecal, rows, write_project
from tests.fakes.provider import FakeProvider
from tests.shortlist.samples import BEST, CLOSE, GOOD, LADDER, WEAK, ladder

FILES = {"judge": "judge.md", "labels": "labels.jsonl"}
HOME, AWAY = "http://127.0.0.1:9/home", "http://127.0.0.1:9/away"
BEST_AWAY = {"model": BEST, "base-url": AWAY}


@pytest.fixture
def files(tmp_path):
    return write_project(tmp_path, rows(tp=50, tn=50))


def test_check_gives_one_table_and_a_folder_that_replays(tmp_path, server, files):
    options = ["check", *files, "--models", ",".join(LADDER), "--repeats", 3]
    forecast = json.loads(judgecal(tmp_path, *options, "--dry-run", "--format", "json").stdout)
    done = judgecal(tmp_path, *options, "--no-cache")
    assert done.returncode == 0
    assert 4 * 103 < len(server.calls) <= forecast["calls"]
    assert (
        "| Model | Result | Kappa | Change from the best | Regime | Latency | 1,000" in done.stdout
    )
    assert re.search(
        rf"\| `{GOOD}` \| Recommended \| 0.920 \(.* -0.080 \(.* s \| .* USD", done.stdout
    )
    folder = tmp_path / "judgecal-results"
    assert 'failures="0"' in (folder / "junit.xml").read_text().splitlines()[1]
    assert (folder / "checks/3-openai-gpt-4.1-mini/items.jsonl").is_file()
    first = json.loads((folder / "report.json").read_text())
    assert judgecal(tmp_path, *options, "--offline", "--cache", folder).returncode == 0
    assert json.loads((folder / "report.json").read_text())["shortlist"] == first["shortlist"]


def test_it_exits_with_1_if_no_model_surely_passes(tmp_path, server, files):
    done = judgecal(tmp_path, "validate", *files, "--models", f"{WEAK},{CLOSE}")
    assert done.returncode == 1
    assert "Failed: no model surely passes" in done.stdout


def test_each_key_goes_only_to_its_own_models_address(tmp_path, server, files, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai-0123456789")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-anthropic-0123456789")
    with FakeProvider(ladder) as gateway, FakeProvider(ladder) as own:
        models = [GOOD, "anthropic:claude-haiku-4-5", {"model": BEST, "base-url": own.url}]
        checks = {"live": FILES, "cheaper": FILES | {"models": models}}
        project = {"model": WEAK, "base-url": gateway.url, "quick": True, "probe": False}
        (tmp_path / "judgecal.yml").write_text(yaml.dump(project | {"checks": checks}))
        done = judgecal(tmp_path, "check", "--format", "json")
    served = [{call.body["model"] for call in each.calls} for each in (gateway, own, server)]
    assert served == [{"gpt-4.1-nano", "gpt-4.1-mini"}, {"gpt-4o"}, {"claude-haiku-4-5"}]
    assert not any("sk-anthropic" in str(call.headers) for call in gateway.calls + own.calls)
    cheaper, live = json.loads(done.stdout)["parts"]
    assert (cheaper["recommended"], cheaper["usage"]["calls"]) == (f"cheaper/{GOOD}", 300)
    assert (done.returncode, live["gate"]["passed"]) == (1, False)
    written = (path for path in (tmp_path / "judgecal-results").rglob("*") if path.is_file())
    assert not any(own.url in path.read_text() for path in written)


def resolved(folder, defaults, entry, **options):
    path = folder / "judgecal.yml"
    path.write_text(yaml.dump(defaults | {"checks": {"a": FILES | entry}}))
    [written] = ProjectFile(InputFile(path), folder).checks(Settings.parse(options))
    return {str(each): each.base_url for each in resolve_check(written).models}


@pytest.mark.parametrize(
    ("defaults", "entry", "options", "addresses"),
    [
        ({"models": [GOOD], "base-url": HOME}, {}, {}, {GOOD: HOME}),
        ({"models": [GOOD], "base-url": HOME}, {"model": BEST}, {}, {BEST: HOME}),
        ({"models": [GOOD], "base-url": HOME}, {"model": "azure:x"}, {}, {"azure:x": None}),
        ({"models": [GOOD], "base-url": HOME}, {}, {"models": "azure:x"}, {"azure:x": None}),
        ({}, {"model": GOOD, "base-url": HOME}, {"models": "azure:x"}, {"azure:x": None}),
        ({}, {"models": [GOOD]}, {"model": BEST}, {BEST: None}),
        ({}, {"models": [GOOD, BEST_AWAY]}, {"model": BEST}, {BEST: AWAY}),
        ({}, {"models": [GOOD, BEST_AWAY]}, {"models": BEST}, {BEST: AWAY}),
        ({}, {"models": [GOOD, BEST_AWAY]}, {"model": BEST, "base_url": HOME}, {BEST: HOME}),
        ({"model": GOOD, "models": [BEST]}, {"models": None}, {}, {GOOD: None}),
        (
            {"model": GOOD, "base-url": HOME},
            {},
            {"models": f"azure:x,{BEST}"},
            {"azure:x": None, BEST: HOME},
        ),
        (
            {},
            {"models": [GOOD, BEST_AWAY]},
            {"base_url": HOME},
            {GOOD: HOME, BEST: AWAY},
        ),
    ],
)
def test_an_address_stays_with_its_provider(tmp_path, files, defaults, entry, options, addresses):
    assert resolved(tmp_path, defaults, entry, **options) == addresses


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"models": [GOOD, "gpt-4o"]}, "line 7: 'gpt-4o' does not name a model"),
        ({"models": [{"model": GOOD, "api-key": "k"}]}, "line 6: This file holds no key"),
        ({"models": [{"model": GOOD, "base-url": "http://a:b@127.0.0.1"}]}, "no key or password"),
        ({"models": [{"base-url": HOME}]}, "line 5: Each of `models`"),
        ({"models": []}, "line 5: `models` takes a list"),
        ({"models": [GOOD], "model": BEST}, "line 6: `models` takes the place"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(tmp_path, files, entry, says):
    with pytest.raises(InputError, match=says):
        resolved(tmp_path, {}, entry)


def test_a_repeated_model_points_to_models(tmp_path, server, files):
    line = [*command("check", *files, "--model", GOOD), f"--model={BEST}"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, server.calls) == (2, [])
    assert "--model is given more than once" in done.stderr
    assert "--models a,b" in done.stderr


def test_no_option_of_any_command_takes_two_values():
    group = typer.main.get_command(app)
    context, tried = typer.Context(group), 0
    for name, found in group.commands.items():
        for option in (each for each in found.params if each.param_type_name == "option"):
            flag = option.opts[0]
            twice = [flag, *option.secondary_opts] if option.is_flag else [flag, "a", flag, "b"]
            if len(twice) > 1:
                tried += 1
                with pytest.raises(InputError, match=flag):
                    group.resolve_command(context, [name, *twice])
    assert tried > 100
    same = ["--quick", "--seed", "1", "--quick", "--seed", "1"]
    assert group.resolve_command(context, ["check", *same])[2] == same
