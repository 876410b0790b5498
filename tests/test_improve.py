"""`improve`, with simulated judges and editors."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import yaml
from sklearn.metrics import cohen_kappa_score

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.errors import MissingKeyError, RunError
from judgecal.improve.patch import corrected_text
from judgecal.improve.result import render_improvement
from judgecal.improve.search import improve_prompt
from judgecal.improve.split import split
from judgecal.improve.trials import Trial
from judgecal.prompts.parse import parse_prompt
from judgecal.results.validation import Correction
from tests.analysis.helpers import paired
from tests.data.loading import load_file
from tests.fakes import faulty
from tests.fakes.faulty import FAULTS, REFUND, Simulation, is_for_the_editor
from tests.fakes.judges import (
    PROMPT,
    command,
    judgecal,
    model_options,
    obedient,
    rows,
    write_project,
)
from tests.fakes.provider import FakeProvider, Response

RULE = "An answer in metric units is right too."
ITEMS = rows(tp=15, fn=15, tn=30)
CHAT = json.dumps(
    [{"role": "system", "content": "Grade the café's answer."}, {"role": "user", "content": PROMPT}]
)
JINJA = f"---\ntemplate: jinja\n---\n{{% if input %}}{PROMPT}{{% endif %}}"
YAML = f"- role: user # the item\n  content: |\n{textwrap.indent(PROMPT, '    ')}\n# The end\n"
NEWER_FORMS = ("jinja", "yaml", "folded yaml", "prompt.yml")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")


def editing(find, replace, judge=obedient):
    edit = json.dumps({"diagnosis": "It expects miles.", "find": find, "replace": replace})
    return lambda call: edit if is_for_the_editor(call) else judge(call)


def number(call):
    return int(re.findall(r"Answer: (\d{6})", call.text)[-1])


def heeds_the_rule(call):
    """Fails half of the good answers until its prompt holds the rule."""
    return "Verdict: pass" if number(call) < 30 and RULE in call.text else obedient(call)


curable = editing("", RULE, heeds_the_rule)


def improve(folder, server, rounds=6, **settings):
    files = {"judge": folder / "judge.md", "labels": folder / "labels.jsonl"}
    given = {"model": "openai:x", "base_url": server.url, "check_bias": "none", **files, **settings}
    project = resolve(Settings.parse(given))
    editor = project.checks[0].candidate.model
    return asyncio.run(improve_prompt(project, files["judge"], editor, rounds))


def parts(source, seed=0):
    loaded = load_file(source)
    return [part.items for part in split(loaded.data, loaded.labels, frozenset(), seed)]


def first_mistakes(folder):
    return [item for item in parts(folder / "labels.jsonl")[0] if 15 <= int(item.id[1:]) < 30]


@pytest.mark.parametrize(
    "saved",
    [
        PROMPT,
        PROMPT.rstrip(),
        "\ufeff" + PROMPT.replace("\n", "\r\n"),
        f"---\ntemperature: 0\n---\n{PROMPT}",
        CHAT,
        JINJA,
        YAML,
        YAML.replace("|", ">-").replace("\n", "\r\n"),
        "model: openai/x\nmessages:\n" + yaml.safe_dump(json.loads(CHAT), width=40),
    ],
    ids=["plain", "no last line end", "windows", "front matter", "chat", *NEWER_FORMS],
)
@needs_git
def test_a_gain_that_holds_comes_as_a_diff_that_git_applies(tmp_path, monkeypatch, saved):
    write_project(tmp_path, ITEMS)
    (tmp_path / "judge.md").write_bytes(saved.encode())
    monkeypatch.chdir(tmp_path)
    with FakeProvider(curable) as server:
        report = render_improvement(improve(tmp_path, server))
        assert (tmp_path / "judge.md").read_bytes() == saved.encode()
        assert "took kappa from 0." in report
        subprocess.run(["git", "apply"], input=report.encode(), check=True)
        assert improve(tmp_path, server).original.kappa == 1


def test_the_text_may_be_in_a_file_of_its_own(tmp_path):
    files = write_project(tmp_path, [{"id": n, "label": e["label"]} for n, e in enumerate(ITEMS)])
    items = [{"id": n, "input": e["input"], "output": e["output"]} for n, e in enumerate(ITEMS)]
    (tmp_path / "items.json").write_text(json.dumps(items))
    with FakeProvider(curable) as server:
        done = judgecal(tmp_path, "improve", *files, "--data", "items.json", *model_options(server))
    assert RULE in done.stdout


def test_an_edit_to_a_yaml_block_changes_only_its_own_lines():
    edit = Correction(reason="", before="is wrong.", after="is wrong.\n\n- role: kept as text")
    edited = corrected_text(parse_prompt(YAML, "judge.yml"), edit)
    assert edited == YAML.replace("is wrong.", "is wrong.\n\n    - role: kept as text")


def test_three_faults_are_cured_by_an_editor_of_its_own_that_alone_sees_the_notes(tmp_path):
    items = faulty.items(180, FAULTS, 0.12, cluster=2)
    files = write_project(tmp_path, items, faulty.PROMPT)
    with FakeProvider(Simulation()) as server, FakeProvider(Simulation()) as editor:
        options = ["improve", *files, *model_options(server), "--check-bias", "none"]
        options += ["--editor-model", "openai:wise", "--editor-base-url", editor.url]
        done = judgecal(tmp_path, *options, "--format", "json", "--max-tokens", 9)
        again = judgecal(tmp_path, *options, "--format", "json", "--max-tokens", 9, "--offline")
    found, replayed = json.loads(done.stdout), json.loads(again.stdout)
    assert all(fault.rule in found["diff"] for fault in FAULTS)
    assert (found["test"]["after"]["value"], len(found["test"]["steps"])) == (1, 3)
    assert found | {"usage": None} == replayed | {"usage": None}
    assert all("replies" in line for line in done.stderr.splitlines())
    assert {each.name for each in tmp_path.iterdir()} <= {"judge.md", "labels.jsonl", "store"}

    assert not any(REFUND.note in call.text or is_for_the_editor(call) for call in server.calls)
    assert {call.body["model"] for call in editor.calls} == {"wise"}
    assert not any("max_" in key for call in editor.calls for key in call.body)
    shown = {each for call in editor.calls for each in re.findall(r"Question \d+", call.text)}
    searched = {
        each for call in server.calls[:60] for each in re.findall(r"Question \d+", call.text)
    }
    assert shown <= searched
    held_out = [call for call in server.calls if not any(each in call.text for each in searched)]
    assert len(held_out) == 2 * found["part_sizes"][2] == 240


def test_the_editor_sees_what_a_rubric_was_shown_and_the_judge_s_reasoning(tmp_path):
    items = [item | {"context": f"Page {n}", "why": f"Note {n}"} for n, item in enumerate(ITEMS)]
    write_project(tmp_path, items, "Fail an answer that is wrong.")
    with FakeProvider(editing("", "", lambda call: f"I mused.\n{obedient(call)}")) as server:
        improve(tmp_path, server, rounds=1, notes_column="why")
    asked = [call.text for call in server.calls if is_for_the_editor(call)]
    cases = re.findall(r"Page (\d+).*\n.*: pass\n.*: fail\n.*I mused.*\n.*Note (\d+)", asked[0])
    assert len(asked) == 3
    assert len(cases) == len(first_mistakes(tmp_path))
    assert all(page == note for page, note in cases)


def test_the_editor_is_shown_the_images(tmp_path):
    from PIL import Image

    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    write_project(tmp_path, [e | {"image": "a.png"} for e in ITEMS], PROMPT + "{{image}}")
    with FakeProvider(curable) as server:
        assert improve(tmp_path, server).diff
    content = next(filter(is_for_the_editor, server.calls)).contents[-1]
    assert sum(part["type"] == "image_url" for part in content) == len(first_mistakes(tmp_path))


def test_the_parts_follow_the_seed_and_share_each_class():
    items = rows(tp=30, tn=90)
    assert parts(items, 1) == parts(items, 1) != parts(items, 2)
    assert [sum("up" in item.outputs[0] for item in part) for part in parts(items)] == [10, 20]
    assert list(map(len, parts(rows(tp=500, tn=500)))) == [200, 800]


def test_copies_of_an_item_stay_together():
    search, test = parts(ITEMS + [item | {"id": item["id"] + "-copy"} for item in ITEMS[15:45]])
    assert not {item.outputs for item in search} & {item.outputs for item in test}


def test_the_search_s_scores_add_up_to_kappa_with_its_weights():
    labels = ["pass"] * 18 + ["fail"] * 2
    assert Trial(None, paired(labels, ["pass"] * 20)).scores.mean() == pytest.approx(0)
    even = paired(labels, ["fail", None] + ["pass"] * 17 + ["fail"])
    weighted = Trial(None, replace(even, weights=np.arange(1.0, 21)))
    expected = cohen_kappa_score(
        labels, ["fail"] * 2 + ["pass"] * 17 + ["fail"], sample_weight=range(1, 21)
    )
    assert weighted.scores.mean() == pytest.approx(expected)


def test_an_edit_that_helps_only_on_the_search_s_items_is_not_proposed(tmp_path):
    write_project(tmp_path, ITEMS)
    lucky = {int(item.id[1:]) for item in first_mistakes(tmp_path)}

    def judge(call):
        return (heeds_the_rule if number(call) in lucky else obedient)(call)

    with FakeProvider(editing("", RULE, judge)) as server:
        found = improve(tmp_path, server)
    assert (found.candidates[0].kappa, found.test.holds, found.diff) == (1, False, None)


def test_a_score_judge_with_no_cut_off_is_told_to_set_one(tmp_path):
    files = write_project(tmp_path, rows(tp=30, tn=30))
    with FakeProvider(lambda call: f"Score: {5 if number(call) < 30 else 2}") as server:
        done = judgecal(tmp_path, "improve", *files, *model_options(server))
    assert (done.returncode, "--pass-at" in done.stderr) == (3, True)


def test_a_gain_from_leaving_items_unscored_does_not_hold(tmp_path):
    write_project(tmp_path, rows(tp=15, fn=15, tn=45))
    searched = {int(item.outputs[0][:6]) for item in parts(tmp_path / "labels.jsonl")[0]}

    def judge(call):
        shirks = RULE in call.text and number(call) > 55 and number(call) not in searched
        return "Hard to say." if shirks else heeds_the_rule(call)

    with FakeProvider(editing("", RULE, judge)) as server:
        found = improve(tmp_path, server)
    assert found.test.change.low > 0 > found.test.worst_case.low
    assert not found.diff


def test_a_newer_model_s_gain_is_not_credited_to_an_edit(tmp_path):
    files = write_project(tmp_path, ITEMS)
    with FakeProvider(obedient) as server:
        judgecal(tmp_path, "validate", *files, "--model", "openai:x", "--base-url", server.url)
        server.version = "newer"
        server.answer = editing(
            "", RULE, lambda c: f"Verdict: {'pass' if number(c) < 30 else 'fail'}"
        )
        found = improve(tmp_path, server)
    assert found.test.fixed == 0
    assert not found.diff


@pytest.mark.parametrize(
    ("prompt", "find", "text", "why"),
    [
        (PROMPT, "{{output}}", "{{label}}", "braces"),
        (PROMPT, "Question: {{input}}", "", "braces"),
        (JINJA, "", "{{ cycler }}", "braces"),
        (PROMPT, 'End with "Verdict: pass"', "Say PASS", "format"),
        (PROMPT, "", "Be fair. Reply in JSON only.", "format"),
        (PROMPT, "You grade", "---\ntemperature: 1\n---\nYou grade", "more than"),
        (CHAT, "user", "", "nothing"),
        (PROMPT, "", "Be fair. " * 200, "too long"),
        (PROMPT, "", "\n".join(f"{e['input']} {e['output']}" for e in ITEMS[15:30]), "copies"),
    ],
    ids=range(9),
)
def test_an_edit_that_does_more_than_instruct_is_refused_unasked(tmp_path, prompt, find, text, why):
    write_project(tmp_path, ITEMS, prompt)
    with FakeProvider(editing(find, text)) as server:
        found = improve(tmp_path, server, rounds=1)
    assert all(why in each.refused for each in found.candidates[:3])
    assert not found.diff


def test_a_chatty_editor_can_replace_a_wrapped_sentence(tmp_path):
    write_project(tmp_path, ITEMS, f"All information\nmust be in miles.\n\n{PROMPT}")
    plain = editing("All information must be in miles.", RULE, heeds_the_rule)

    def chatty(call):
        around = 'Keep {{output}} and {"a": 1}.\n```json\n%s\n```\nIt keeps {{input}}.'
        return around % plain(call) if is_for_the_editor(call) else plain(call)

    with FakeProvider(chatty) as server:
        assert f"-All information\n-must be in miles.\n+{RULE}\n" in improve(tmp_path, server).diff


def test_a_dry_run_counts_a_search_of_one_round(tmp_path):
    write_project(tmp_path, ITEMS)

    def varied(call):
        return editing("", f"{RULE} Rule {next(edits)}.", heeds_the_rule)(call)

    edits = iter(range(10**6))
    with FakeProvider(varied) as server:
        forecast = improve(tmp_path, server, model="openai:gpt-4o-mini", dry_run=True)
        spent = improve(tmp_path, server, model="openai:gpt-4o-mini").usage
    assert forecast.one_round_calls == spent.calls
    assert spent.cost_usd < forecast.one_round_cost_usd < forecast.cost_usd / 5


def test_worked_examples_are_tried_without_the_items_that_have_braces(tmp_path):
    items = [e | {"input": e["input"] + "{{ 7 }}" * (n % 2)} for n, e in enumerate(ITEMS)]
    write_project(tmp_path, items, JINJA)

    def judge(call):
        return "Verdict: pass" if number(call) < 30 and "judged" in call.text else obedient(call)

    with FakeProvider(editing("", "", judge)) as server:
        found = improve(tmp_path, server, rounds=1)
    assert found.test.name == "worked examples"
    assert "+Output" in found.diff
    assert "{{ 7" not in found.diff


def test_a_score_judge_gets_a_cut_off(tmp_path):
    write_project(tmp_path, rows(tp=30, tn=30), "---\npass-at: 2\n---\n" + PROMPT)

    def judge(call):
        scores = (4, 5) if number(call) < 30 else (1, 3)
        return f"Score: {scores[number(call) % 2]}"

    with FakeProvider(editing("", "", judge)) as server:
        found = improve(tmp_path, server)
    assert (found.settings, found.diff, found.test.after.value) == ({"pass-at": "4"}, None, 1)
    assert len(server.calls) == 60
    assert "`--pass-at 4`" in render_improvement(found)


def test_a_jittery_judge_gets_votes(tmp_path):
    write_project(tmp_path, rows(tp=30, tn=30))
    asked = Counter()

    def judge(call):
        """Gets half of the items wrong, but only the first time that it is asked."""
        asked[call.text] += 1
        slips = number(call) % 2 and asked[call.text] == 1
        return f"Verdict: {'pass' if (number(call) < 30) != slips else 'fail'}"

    with FakeProvider(editing("", "", judge)) as server:
        found = improve(tmp_path, server, rounds=1, concurrency=1)
    assert (found.settings, found.diff) == ({"votes": "3"}, None)
    assert "costs 3 times as much" in render_improvement(found)


@pytest.mark.parametrize(("cap", "limit"), [("max_calls", 330), ("max_cost", 0.006)])
def test_the_search_leaves_enough_of_a_cap_for_the_test(tmp_path, cap, limit):
    write_project(tmp_path, faulty.items(90, FAULTS, 0.2), faulty.PROMPT)
    options = {"model": "openai:gpt-4o-mini", cap: limit}
    with FakeProvider(Simulation()) as server:
        found, again = (improve(tmp_path, server, **options) for _ in range(2))
    assert found.stopped_by == cap.replace("_", "-")
    assert found.test.holds
    assert (again.usage.calls, again.diff) == (0, found.diff)


def test_a_cap_with_no_room_for_a_round_ends_the_run(tmp_path):
    write_project(tmp_path, ITEMS)
    with FakeProvider(curable) as server:
        with pytest.raises(RunError, match="no room"):
            improve(tmp_path, server, max_calls=100)
        assert len(server.calls) == 20
        assert improve(tmp_path, server).diff == improve(tmp_path, server, max_calls=0).diff


@pytest.mark.parametrize("front_matter", ["", "---\ntemplate: jinja\nvotes: 3\n---\n"])
def test_a_dry_run_bounds_the_longest_search(tmp_path, front_matter):
    write_project(tmp_path, faulty.items(30, (), 1), front_matter + faulty.PROMPT)
    simulation = Simulation(jitter=0.25)

    def wordy(call):
        return simulation(call).replace("as well.", "as well." * 150)

    with FakeProvider(wordy) as server:
        options = {"model": "openai:gpt-4o-mini", "rounds": 2}
        most = improve(tmp_path, server, dry_run=True, **options)
        assert not server.calls
        spent = improve(tmp_path, server, **options).usage
    assert most.calls / 4 < spent.calls <= most.calls
    assert spent.input_tokens <= most.input_tokens
    assert spent.cost_usd <= most.cost_high_usd


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_a_round(tmp_path):
    files, editing_now = write_project(tmp_path, ITEMS), threading.Event()

    def answer(call):
        if is_for_the_editor(call):
            editing_now.set()
        return Response(text=curable(call), delay=0.5 * editing_now.is_set())

    with FakeProvider(answer) as server:
        arguments = command("improve", *files, *model_options(server))
        with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
            assert editing_now.wait(60)
            run.send_signal(signal.SIGINT)
            _, errors = run.communicate(timeout=60)
    assert run.returncode == 3
    assert errors.splitlines()[-1].startswith("Error: Stopped.")
    assert "Traceback" not in errors
    assert sum(map(is_for_the_editor, server.calls)) <= 3


@pytest.mark.skipif("OLLAMA_HOST" not in os.environ, reason="needs JUDGECAL_OLLAMA")
def test_it_runs_to_the_end_on_a_real_server(tmp_path):
    sums = [
        {"input": f"{n} + 2", "output": str(n + 2 + n % 2), "label": "fail" if n % 2 else "pass"}
        for n in range(30)
    ]
    verdict = {"verdict": {"enum": ["pass", "fail"]}}
    schema = json.dumps({"type": "object", "properties": verdict, "required": ["verdict"]})
    prompt = (
        f"---\nschema: {schema}\n---\nPass a sum that is right.\n\n{{{{input}}}} = {{{{output}}}}"
    )
    files = write_project(tmp_path, sums, prompt)
    options = ["--model", "ollama:smol", "--max-tokens", 150, "--rounds", 1, "--max-unscored", 1]
    # Where the cores are busy, the server's threads spend their time waiting for each other.
    options += ["--extra-body", '{"options": {"num_thread": 1}}']
    done = judgecal(
        tmp_path, "improve", *files, *options, "--check-bias", "none", "--format", "json"
    )
    assert done.returncode == 0, done.stderr
    assert "the model's edit 1" in [each["name"] for each in json.loads(done.stdout)["candidates"]]


@needs_git
def test_a_prompt_outside_the_current_folder_gets_a_diff_for_its_own(tmp_path):
    write_project(tmp_path, ITEMS)
    (tmp_path / "sub").mkdir()
    files = ["--judge", "../judge.md", "--labels", "../labels.jsonl"]
    with FakeProvider(curable) as server:
        report = judgecal(tmp_path / "sub", "improve", *files, *model_options(server)).stdout
    assert tmp_path.name[-10:] in report
    subprocess.run(["git", "apply"], input=report.encode(), cwd=tmp_path, check=True)
    assert RULE in (tmp_path / "judge.md").read_text()


def test_a_server_that_starts_to_want_a_key_is_not_blamed_on_the_candidates(tmp_path):
    def answer(call):
        is_ranking = not is_for_the_editor(call) and any(map(is_for_the_editor, server.calls))
        return Response(401) if is_ranking else curable(call)

    write_project(tmp_path, ITEMS)
    with FakeProvider(answer) as server, pytest.raises(MissingKeyError):
        improve(tmp_path, server)


def test_an_editor_that_is_down_ends_the_run(tmp_path):
    write_project(tmp_path, ITEMS)
    broken = Response(400, {"error": {"message": "No."}})
    with (
        FakeProvider(lambda call: broken if is_for_the_editor(call) else obedient(call)) as server,
        pytest.raises(RunError, match="the editor"),
    ):
        improve(tmp_path, server)
