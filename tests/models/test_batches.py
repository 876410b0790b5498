import json
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

import judgecal
from judgecal.errors import InputError, RunError
from judgecal.models.batches import sender, tracker
from judgecal.models.batches.anthropic import AnthropicBatches
from judgecal.models.batches.openai import OpenAiBatches
from judgecal.models.batches.saved import saved_files
from tests.action.project import KEY, SimulatedJudge, jsonl, prompt, rows
from tests.fakes.batch_provider import EXPIRE, FakeBatchProvider
from tests.fakes.provider import Call, Response

MODELS = {"openai": "openai:gpt-4o-mini", "anthropic": "anthropic:claude-haiku-4-5"}
PRICES = {"openai": (0.15, 0.6), "anthropic": (1.0, 5.0)}
ITEMS = 60
DOWN = 503, {"error": {"message": "Down."}}
NOT_FOUND = 404, {"error": {"type": "not_found_error", "message": "No such batch."}}
NO_PAGE = 404, b"<html>No such page</html>"


class Setup(FakeBatchProvider):
    """A provider, and a judge to validate on it."""

    def __init__(self, provider, folder):
        super().__init__(SimulatedJudge())
        self.provider, self.store = provider, folder / "store"
        self.judge, self.labels = folder / "judge.md", folder / "labels.jsonl"
        self.judge.write_text(prompt("Excuse 3."))
        self.labels.write_text(jsonl(rows(ITEMS)))
        self.settings = {"model": MODELS[provider], "base_url": self.url, "cache": self.store}

    def validate(self, **settings):
        settings = self.settings | {"batch": True, "quick": True} | settings
        return judgecal.validate(self.judge, self.labels, **settings)

    def start(self, *more):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in self.settings.items()]
        files = [f"--judge={self.judge}", f"--labels={self.labels}"]
        command = [sys.executable, "-m", "judgecal", "validate", "--batch", "--quick", *more]
        return subprocess.Popen(
            [*command, *files, *options], cwd=self.store.parent, stderr=subprocess.PIPE, text=True
        )

    def stop_at(self, when, step, stop=signal.SIGKILL):
        """Runs the command, and signals it `when` (before or after) the provider does the step."""
        has_stopped = threading.Event()

        def send(now):
            if now == step:
                command.send_signal(stop)
                has_stopped.wait(30)
                return "hang up"
            return None

        setattr(self, when, send)
        command = self.start()
        _, log = command.communicate()
        has_stopped.set()
        setattr(self, when, lambda step: None)
        return command.returncode, log

    def leave_batch(self, **settings):
        """Has a run stop once its batch is submitted."""
        self.before = lambda step: (400, {}) if step == "poll" else None
        with pytest.raises(RunError, match="The batch API"):
            self.validate(**settings)
        self.before = lambda step: None

    def answer_some(self, is_chosen, answer):
        """Gives a batch's line this answer, if its item's number and its try are chosen."""
        judge, tries = self.answer, Counter()

        def answer_line(call):
            number = int(re.search(r"What is (\d+)", call.text)[1]) - 100
            tries[number] += 1
            return answer if not call.headers and is_chosen(number, tries[number]) else judge(call)

        self.answer = answer_line

    @property
    def sizes(self):
        return [len(batch.calls) for batch in self.created]

    @property
    def bought_each_once(self):
        return Counter(Counter(call.text for call, *_ in self.billed).values()) == {1: ITEMS}

    @property
    def left_nothing(self):
        return self.is_clean and not saved_files(self.store)


def failing(step, *answers):
    left = list(answers)
    return lambda now: left.pop(0) if now == step and left else None


def findings(report):
    return report.model_dump(exclude={"usage": True, "validation": {"latency"}})


@pytest.fixture(params=MODELS)
def server(request, tmp_path, monkeypatch):
    for name in ("FIRST_PAUSE_SECONDS", "LONGEST_PAUSE_SECONDS", "CREATION_SECONDS"):
        monkeypatch.setattr(tracker, name, 0.001)
    monkeypatch.setattr(sender, "QUEUE_PAUSE_SECONDS", 0.001)
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    with Setup(request.param, tmp_path) as setup:
        yield setup


def only(provider):
    return pytest.mark.parametrize("server", [provider], indirect=True)


def test_a_batch_run_costs_half_and_gives_the_same_report(server, tmp_path):
    server.labels.write_text(jsonl(rows(1000)))
    usual = server.validate(batch=False, quick=False, cache=tmp_path / "other")
    full_bill = server.dollars(*PRICES[server.provider])
    server.billed.clear()
    batched = server.validate(quick=False)
    bill = server.dollars(*PRICES[server.provider])
    assert 0.5 < bill / full_bill < 0.525  # Unreadable replies to empty answers are no batch.
    assert batched.usage.cost_usd == pytest.approx(bill, abs=1e-7)
    assert findings(batched) == findings(usual)
    assert batched.usage.model_copy(update={"cost_usd": usual.usage.cost_usd}) == usual.usage
    assert server.left_nothing


def test_one_ordinary_call_comes_first_and_the_results_go_into_the_store(server):
    report = server.validate()
    assert (len(server.calls), server.sizes) == (1, [ITEMS - 1])
    assert report.validation.latency.median > 0
    for settings in ({}, {"batch": False}, {"offline": True}):
        assert server.validate(**settings).usage.cached == ITEMS
    assert server.bought_each_once


def test_a_batch_leaves_out_what_the_first_call_showed_to_be_refused(server):
    judge = server.answer
    refusal = Response(400, text="temperature is not supported.")
    server.answer = lambda call: refusal if "temperature" in call.body else judge(call)
    [use] = server.validate().usage.models
    assert (len(server.calls), server.sizes) == (2, [ITEMS - 1])
    assert "refused the temperature" in use.notes[0]


@only("openai")
def test_a_batch_goes_to_the_api_that_the_model_asks_for_and_a_later_run_reads_it(server):
    judge = server.answer
    refusal = Response(404, text="This model is only supported in v1/responses.")
    server.answer = lambda call: judge(call) if call.api == "responses" else refusal
    server.leave_batch()
    assert server.validate().validation.metrics["kappa"].value == pytest.approx(0.9)
    assert [batch.endpoint for batch in server.created] == ["/v1/responses"]
    assert server.bought_each_once


def test_a_line_has_the_body_of_an_ordinary_call(server):
    server.judge.write_text(prompt("Mind each rule. " * 400))
    settings = {"max_tokens": 99, "extra_body": '{"metadata": {"user_id": "team"}}'}
    server.validate(**settings)
    server.validate(**settings, batch=False, cache=server.store / "other")
    ordinary = [call.body for call in server.calls]
    assert all(call.body in ordinary for call in server.created[0].calls.values())


def test_the_probe_needs_one_batch(server):
    assert judgecal.probe(**server.settings, batch=True, repeats=30).probe.regime
    assert (len(server.calls), server.sizes) == (6, [24])


def test_a_request_that_two_judges_or_items_share_is_bought_once(server):
    twice = rows(ITEMS) + [row | {"id": f"again-{row['id']}"} for row in rows(9)]
    server.labels.write_text(jsonl(twice))
    judges = server.judge, server.judge.read_text()
    report = judgecal.compare(*judges, server.labels, **server.settings, batch=True, quick=True)
    assert report.usage.calls == ITEMS
    assert server.bought_each_once


def test_an_unreadable_prompt_is_found_before_any_batch(server):
    server.answer = lambda call: "What a nice sum."
    with pytest.raises(RunError, match="could not be read"):
        server.validate()
    assert (len(server.calls), server.sizes) == (11, [])


def test_replies_that_turn_out_unreadable_leave_nothing_at_the_provider(server):
    server.answer_some(lambda *_: True, "What a nice sum.")
    with pytest.raises(RunError, match="could not be read"):
        server.validate()
    assert server.left_nothing


def test_calls_that_all_fail_are_found_before_any_batch(server):
    server.answer = lambda call: Response(400, text="Not this way.")
    with pytest.raises(RunError, match=r"(?s)Call after call.*Not this way"):
        server.validate()
    assert not server.created


def test_a_bad_key_is_found_before_any_batch(server):
    steps = []
    server.before = lambda step: steps.append(step) or (401, {"error": {"message": "No."}})
    with pytest.raises(RunError, match="refused the key"):
        server.validate()
    assert steps == ["list", "call"]


@pytest.mark.parametrize("answer", [(404, {}), (405, b""), (200, b"<html>")])
def test_an_address_with_no_batch_api_is_refused_before_any_call(server, answer):
    server.before = failing("list", answer)
    with pytest.raises(InputError, match="has no batch API"):
        server.validate()
    assert not server.calls


@only("openai")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"no_cache": True, "cache": None}, "`no-cache` leaves none"),
        ({"model": "gemini:simulated"}, "not with gemini:simulated"),
        ({"cache": Path(__file__) / "inside"}, "cannot be written"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(server, settings, message):
    with pytest.raises(InputError, match=message):
        server.validate(**settings)
    assert not server.calls


@pytest.mark.parametrize(
    ("when", "step"),
    [("before", "poll"), ("after", "create"), ("after", "download"), ("after", "delete")],
)
def test_after_a_kill_the_next_run_submits_nothing_new(server, when, step):
    server.polls_needed = 1
    assert server.stop_at(when, step)[0] == -signal.SIGKILL
    server.validate()
    assert (len(server.calls), server.sizes) == (1, [ITEMS - 1])
    assert server.bought_each_once
    assert server.left_nothing


def test_a_run_killed_before_its_batch_exists_is_followed_by_one_that_creates_it(server):
    server.stop_at("before", "create")
    server.validate()
    assert server.bought_each_once
    assert server.left_nothing


@only("openai")
def test_ctrl_c_leaves_the_batch_running_and_says_so(server):
    code, log = server.stop_at("before", "poll", signal.SIGINT)
    assert code == 3
    assert re.search(rf"Batch {server.created[0].id} of 59 requests .* is left with", log)
    assert server.validate().usage.calls == ITEMS - 1
    assert server.sizes == [ITEMS - 1]


@pytest.mark.parametrize("answer", ["hang up", DOWN, (200, b"<html>")])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_creation_with_no_clear_answer_gives_one_batch(server, when, answer):
    setattr(server, when, failing("create", answer))
    server.validate()
    assert server.sizes == [ITEMS - 1]
    assert server.left_nothing


@only("anthropic")
def test_other_batches_of_the_same_size_are_neither_taken_nor_deleted(server):
    def add_others(step):
        if step == "create":
            call = Call("/v1/messages", {}, {"model": "other", "messages": []})
            for _ in range(2):
                server.add_batch({f"other-{n}": call for n in range(ITEMS - 1)})

    server.before, server.after = add_others, lambda step: add_others(step) or hang_up(step)
    hang_up = failing("create", "hang up")
    assert server.validate().usage.calls == ITEMS
    assert (len(server.created), len(server.batches)) == (5, 4)
    assert all("other-0" in batch.calls for batch in server.batches.values())


@pytest.mark.parametrize("step", ["upload", "poll", "download"])
def test_an_outage_is_waited_out(server, step):
    server.before = failing(step, DOWN, "hang up", (429, {}), (200, b"<html>"), (502, b""))
    server.validate()
    assert server.sizes == [ITEMS - 1]
    assert server.left_nothing


@pytest.mark.parametrize("answer", [DOWN, NO_PAGE, NOT_FOUND])
def test_a_batch_that_stays_out_of_reach_is_left_for_the_next_run(server, monkeypatch, answer):
    monkeypatch.setattr(tracker, "LONGEST_OUTAGE_SECONDS", 0)
    server.before = lambda step: answer if step == "poll" else None
    with pytest.raises(RunError, match="The batch API"):
        server.validate()
    server.before = lambda step: None
    server.validate()
    assert server.sizes == [ITEMS - 1]


def test_a_batch_that_the_provider_no_longer_has_is_asked_for_again(server):
    server.leave_batch()
    server.batches.clear()
    server.validate()
    assert server.bought_each_once
    assert server.left_nothing


@pytest.mark.parametrize("answer", [NO_PAGE, NOT_FOUND])
@pytest.mark.parametrize("step", ["poll", "download"])
def test_a_404_that_passes_does_not_lose_a_saved_batch(server, step, answer):
    server.leave_batch()
    server.before = failing(step, answer, answer)
    server.validate()
    assert server.sizes == [ITEMS - 1]
    assert server.left_nothing


@pytest.mark.parametrize("answer", [NO_PAGE, (404, {"error": {"message": "No route."}})])
def test_a_lasting_404_that_is_not_the_providers_does_not_lose_a_saved_batch(server, answer):
    server.leave_batch()
    server.before = lambda step: answer if step == "poll" else None
    with pytest.raises(RunError, match="The batch API"):
        server.validate()
    server.judge.write_text(prompt())
    server.labels.write_text(jsonl(rows(4)))
    server.validate()
    assert (server.sizes, len(saved_files(server.store))) == ([ITEMS - 1], 1)


@pytest.mark.parametrize("is_waiting", [True, False])
def test_a_cancelled_batch_stops_one_run_and_its_replies_are_kept(server, is_waiting):
    def cancel(step):
        if step == "poll":
            server.created[0].is_cancelled = True

    if not is_waiting:
        server.leave_batch()
    server.before = cancel
    server.answer_some(lambda number, tries: tries == 1 and 0 < number <= 20, EXPIRE)
    with pytest.raises(RunError, match=r"Batch batch_\d+ of 59 .* was cancelled"):
        server.validate()
    assert (len(server.calls), server.sizes) == (1, [ITEMS - 1])
    assert server.validate().usage.calls == 20
    assert server.bought_each_once
    assert server.left_nothing


def test_a_picked_up_batch_keeps_replies_that_the_models_own_limit_cut_off(server):
    server.leave_batch()
    server.answer_some(lambda number, _: 0 < number <= 3, Response(text="So", cut_off=True))
    assert "cut off" in server.validate().model_dump_json()
    assert server.bought_each_once


@pytest.mark.parametrize("is_still_capped", [True, False])
def test_a_picked_up_batch_asks_again_for_what_max_cost_cut_off(server, is_still_capped):
    cap = 400 * PRICES[server.provider][1] / 1000
    server.leave_batch(max_cost=cap)
    server.answer_some(lambda number, _: 0 < number <= 3, Response(text="So", cut_off=True))
    report = server.validate(max_cost=cap if is_still_capped else None)
    assert "cut off" not in report.model_dump_json()
    assert len(server.calls) == 4


@pytest.mark.parametrize("cap", [{"max_cost": 1e-5}, {"max_calls": 5}])
def test_a_picked_up_batch_is_reported_in_full_whatever_the_cap(server, cap):
    server.leave_batch()
    server.billed.clear()
    usage = server.validate(**cap).usage
    assert (usage.calls, usage.cached) == (ITEMS - 1, 1)
    assert usage.cost_usd == pytest.approx(server.dollars(*PRICES[server.provider]), abs=1e-7)


def test_a_picked_up_batch_counts_towards_the_cap_for_new_calls(server):
    server.leave_batch(max_tokens=20)
    server.labels.write_text(jsonl(rows(ITEMS + 1)))
    room_for_one_call = 600 * PRICES[server.provider][0] / 1e6
    with pytest.raises(RunError, match=r"The next call .* past `max-cost`"):
        server.validate(max_tokens=20, max_cost=room_for_one_call)
    assert server.bought_each_once


def test_a_dry_run_names_a_pending_batch(server):
    server.leave_batch()
    _, log = server.start("--dry-run").communicate()
    assert re.search(rf"Batch {server.created[0].id} of 59 .* counts them as new", log)


def test_a_run_without_batch_names_a_pending_one_before_any_call(server, caplog):
    server.leave_batch()
    caplog.clear()
    logs = []
    server.before = lambda step: logs.append(caplog.text)
    server.validate(batch=False)
    warning = f"Batch {server.created[0].id} of 59 requests"
    assert logs[0].count(warning) == caplog.text.count(warning) == 1


def test_a_batch_whose_replies_are_all_stored_gets_no_warning(server, caplog):
    server.leave_batch()
    server.validate(batch=False)
    caplog.clear()
    server.validate(batch=False)
    assert "Batch" not in caplog.text


def test_the_batch_of_a_prompt_that_has_since_changed_is_stored_and_deleted(server):
    server.polls_needed = 1
    server.leave_batch()
    server.judge.write_text(prompt())
    assert server.validate().usage.calls == ITEMS
    assert server.left_nothing
    server.judge.write_text(prompt("Excuse 3."))
    assert server.validate().usage.calls == 0


def test_a_refused_batch_stops_the_run_and_leaves_nothing(server):
    server.before = failing("create", (400, {"error": {"message": f"Not for {KEY}."}}))
    with pytest.raises(RunError, match=r"(?s)refused a call.*Not for \[key\]"):
        server.validate()
    assert server.left_nothing


@pytest.mark.parametrize("answer", [EXPIRE, Response(500)])
def test_what_expired_or_failed_is_asked_for_again(server, answer):
    server.answer_some(lambda number, tries: tries == 1 and 0 < number <= 20, answer)
    report = server.validate()
    assert server.sizes == [ITEMS - 1, 20]
    bill = server.dollars(*PRICES[server.provider])
    assert report.usage.cost_usd == pytest.approx(bill, abs=1e-7)
    assert server.bought_each_once
    assert server.left_nothing


def test_a_few_that_failed_go_as_ordinary_calls(server):
    server.answer_some(lambda number, _: 0 < number <= 3, EXPIRE)
    server.validate()
    assert (len(server.calls), server.sizes) == (4, [ITEMS - 1])


def test_after_three_batches_the_run_stops_and_keeps_its_replies(server):
    judge = server.answer
    server.answer_some(lambda number, _: 0 < number <= 20, Response(500, text=f"Oh, {KEY}."))
    with pytest.raises(RunError, match=r"(?s)20 requests .* after 3 batches.*Oh, \[key\]"):
        server.validate()
    assert server.sizes == [ITEMS - 1, 20, 20]
    server.answer = judge
    server.validate()
    assert server.bought_each_once
    assert server.left_nothing


def test_a_prompt_that_is_too_long_is_not_tried_again(server):
    server.answer_some(lambda n, _: 0 < n <= 9, Response(400, text="The prompt is too long."))
    assert "prompt too long" in server.validate().model_dump_json()
    assert (len(server.calls), server.sizes) == (1, [ITEMS - 1])


def test_a_key_in_a_result_is_not_stored(server):
    server.answer = lambda call: f"Your key is {KEY}.\nVerdict: PASS"
    shown = server.validate().model_dump_json()
    stored = (server.store / "replies.sqlite").read_bytes().decode("latin-1")
    assert "[key]" in stored
    assert KEY not in shown + stored


@pytest.mark.parametrize(("limit", "value"), [("max_requests", 25), ("max_bytes", 6000)])
def test_batches_are_split_at_the_providers_limits(server, monkeypatch, limit, value):
    for each in (server, OpenAiBatches, AnthropicBatches):
        monkeypatch.setattr(each, limit, value)
    server.validate()
    assert len(server.sizes) >= 3
    assert (len(server.calls), sum(server.sizes)) == (1, ITEMS - 1)
    assert server.left_nothing


@only("openai")
def test_batches_shrink_to_the_queue_and_take_turns(server):
    server.labels.write_text(jsonl(rows(200)))
    server.queue_tokens = 2000
    server.validate()
    assert [bool(batch.error) for batch in server.created[:3]] == [True, False, False]
    assert sum(bool(batch.error) for batch in server.created) == 1
    assert len(server.billed) == 200
    assert server.left_nothing


@only("openai")
def test_a_queue_that_others_have_filled_is_waited_for(server):
    server.queue_tokens, path = 100_000, "/v1/chat/completions"
    body = {"model": "other", "messages": [{"content": "word " * 100_000}]}
    other = server.add_batch({"other": Call(path, {}, body)}, input_file="theirs", endpoint=path)

    def end_after_five_refusals(step):
        other.results = {} if len(server.created) > 5 else None

    server.before = end_after_five_refusals
    server.validate()
    assert server.sizes[1:] == [ITEMS - 1] * 6
    assert server.bought_each_once


def test_max_calls_holds(server):
    with pytest.raises(RunError, match="max-calls"):
        server.validate(max_calls=25)
    assert len(server.billed) == 25
    server.validate(max_calls=35)
    assert server.bought_each_once


def test_max_cost_holds_when_every_reply_is_as_long_as_it_may_be(server):
    server.answer = lambda call: "So. " * 990 + "\nVerdict: PASS"
    prices = PRICES[server.provider]
    cap = 20 * prices[1] / 1000
    with pytest.raises(RunError, match="max-cost"):
        server.validate(max_cost=cap, max_tokens=1000)
    assert 0.8 * cap < server.dollars(*prices) <= cap


def test_under_max_cost_batches_follow_one_another_as_room_is_left(server):
    cap = 20 * PRICES[server.provider][1] / 1000
    assert server.validate(max_cost=cap, max_tokens=1000).usage.cost_usd < cap
    assert len(server.sizes) > 1
    assert server.bought_each_once


def test_replies_that_max_cost_cut_off_are_asked_for_again_with_more_room(server):
    judge = server.answer

    def answer(call):
        if len(server.created) == 1 and "FAIL" in judge(call):
            return Response(text="So. " * (call.body["max_tokens"] - 1), cut_off=True)
        return judge(call)

    server.answer = answer
    cap = 400 * PRICES[server.provider][1] / 1000
    assert "cut off" not in server.validate(max_cost=cap).model_dump_json()
    first, second = (batch.calls for batch in server.created)
    assert all(second[n].body["max_tokens"] >= 2 * first[n].body["max_tokens"] for n in second)
    assert server.dollars(*PRICES[server.provider]) <= cap


def test_each_check_has_its_own_cost(server, tmp_path):
    (tmp_path / "other.md").write_text(prompt("Be very careful."))
    (tmp_path / "few.jsonl").write_text(jsonl(rows(30)))
    checks = {
        "many": {"judge": "judge.md", "labels": "labels.jsonl"},
        "few": {"judge": "other.md", "labels": "few.jsonl"},
    }
    shared = {"model": MODELS[server.provider], "quick": True, "probe": False, "checks": checks}
    (tmp_path / "judgecal.yml").write_text(json.dumps(shared))
    server.polls_needed = 1
    command = [sys.executable, "-m", "judgecal", "check", "--batch", "--format=json"]
    command += [f"--base-url={server.url}"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    usages = [part["usage"] for part in json.loads(ran.stdout or ran.stderr)["parts"]]
    assert [(each["calls"], each["cached"]) for each in usages] == [(ITEMS, 0), (30, 0)]
    bill = server.dollars(*PRICES[server.provider])
    assert sum(each["cost_usd"] for each in usages) == pytest.approx(bill, abs=1e-7)


@only("openai")
def test_waiting_shows_progress(server, caplog):
    server.validate()
    assert "of 59 requests to openai:gpt-4o-mini: 29 done after 0 min." in caplog.text
