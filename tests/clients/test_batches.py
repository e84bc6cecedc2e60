import asyncio
import json
import re
import time

import pytest
from aiohttp import web

from lexiprobe.clients import CallError, Fault, Undecided, connect_batches, form_for
from lexiprobe.common.exchange import Call, Message
from support.asking import KEY, TASK, deliveries, model_at
from support.standin import failure, prompt_of
from support.vendors import Batch

each_vendor = pytest.mark.parametrize("provider", ["openai", "anthropic", "mistral", "gemini"])
AZURE_PATHS = ["/openai/v1", "/openai/deployments/toy-batch?api-version=2025-04-01-preview"]


@pytest.fixture(autouse=True)
def batches_appear_at_once(monkeypatch):
    monkeypatch.setattr("lexiprobe.clients.http.batch._SECONDS_TO_APPEAR", 0)


def echo(body):
    if "contents" in body:
        return body["contents"][-1]["parts"][0]["text"]
    return prompt_of({"messages": body.get("messages") or body["input"]})


class Account:
    """Each step is made on a new connection, as after a restart."""

    def __init__(self, vendors, provider, **settings):
        self.model = model_at(vendors, provider, answer="text", **settings)
        form = form_for(self.model, TASK)
        self.calls = {f"call-{number}": Call(form, [Message("user", str(number))]) for number in range(5)}
        vendors.answer = echo

    def _do(self, step):
        async def run():
            batches = connect_batches(self.model)
            try:
                return await step(batches)
            finally:
                await batches.close()

        return asyncio.run(run())

    def submit(self, token="mine"):
        return self._do(lambda batches: batches.submit(token, self.calls))

    def find(self, token="mine", known=()):
        return self._do(lambda batches: batches.find(token, calls=5, since=time.time(), known=known))

    def results(self, batch_id):
        async def read(batches):
            ended = await batches.results(batch_id, self.calls.get)
            self.billed_calls = ended and ended.billed_calls
            return ended and (ended.failure or {name: outcome async for name, outcome in ended.outcomes})

        return self._do(read)

    def cancel(self, batch_id):
        self._do(lambda batches: batches.cancel(batch_id))

    def delete_files(self, batch_id):
        self._do(lambda batches: batches.delete_files(batch_id))


def is_download(request):
    return request.path.endswith(("content", "results", ":download"))


def texts(outcomes):
    return {name: outcome[0].reply.text for name, outcome in outcomes.items() if not isinstance(outcome, CallError)}


@pytest.mark.parametrize(
    ("provider", "endpoint"),
    [("openai", "chat"), ("openai", "responses"), ("anthropic", "chat"), ("mistral", "chat"), ("gemini", "chat")],
)
def test_a_batch_gives_the_same_replies_as_live_calls_although_they_come_reordered(vendors, provider, endpoint):
    account = Account(vendors, provider, endpoint=endpoint)
    batch_id = account.submit()
    assert account.results(batch_id) is None
    vendors.end(vendors.batches[0])
    outcomes = account.results(batch_id)
    assert texts(outcomes) == {f"call-{number}": str(number) for number in range(5)}
    assert outcomes["call-0"][0].reply == deliveries(account.model, account.calls["call-0"].messages)[0].reply
    assert {"model": "toy"} | next(iter(vendors.batches[0].calls.values())) == {"model": "toy"} | vendors.requests[0]
    assert account.billed_calls == 5


@pytest.mark.parametrize("provider", ["openai", "anthropic", "mistral"])
def test_an_expired_and_partly_failed_batch_keeps_what_finished(vendors, provider):
    account = Account(vendors, provider)
    answers = iter([f"a\u2028b {KEY}", failure(500), failure(400, "Filtered", code="content_filter"), "3"])
    vendors.answer = lambda _: next(answers)
    batch_id = account.submit()
    vendors.end(vendors.batches[0], answered=4)
    outcomes = account.results(batch_id)
    assert texts(outcomes) == {"call-0": "a\u2028b [key]", "call-2": "", "call-3": "3"}
    assert (outcomes["call-1"].fault, outcomes["call-2"][0].reply.finish) == (Fault.TRANSIENT, "rejected")
    assert "call-4" not in outcomes
    assert (account.billed_calls, outcomes["call-1"].may_be_billed) == (2, False)


def test_geminis_calls_fail_singly_and_an_expired_batch_has_no_results(vendors):
    account = Account(vendors, "gemini")
    expired, finished = account.submit(), account.submit("another")
    vendors.end(vendors.batches[0], answered=4)
    assert (account.results(expired), account.billed_calls) == ({}, 0)
    answers = iter(["0", failure(500), failure(400, "Something odd about this one"), "3", "4"])
    vendors.answer = lambda _: next(answers)
    vendors.end(vendors.batches[1])
    outcomes = account.results(finished)
    assert texts(outcomes) == {"call-0": "0", "call-3": "3", "call-4": "4"}
    assert (outcomes["call-1"].fault, outcomes["call-2"].fault) == (Fault.TRANSIENT, Fault.BAD_REQUEST)


@each_vendor
@pytest.mark.parametrize("position", [0, 2, 4])
def test_a_torn_line_loses_only_itself(vendors, provider, position):
    account = Account(vendors, provider)
    vendors.instant = True
    torn = lambda line: line[:40] + "\n" * (position < 4)  # noqa: E731
    vendors.spoil = lambda lines: [torn(line) if at == position else line for at, line in enumerate(lines)]
    kept = texts(account.results(account.submit()))
    assert kept == {f"call-{number}": str(number) for number in range(5) if number != 4 - position}
    assert account.billed_calls == 5


@each_vendor
def test_a_download_that_stops_half_way_is_to_be_tried_again(vendors, provider):
    account = Account(vendors, provider)
    vendors.instant, vendors.spoil = True, lambda lines: [*lines[:2], lines[2][:40]]
    with pytest.raises(CallError, match="cut short") as caught:
        account.results(account.submit())
    assert caught.value.fault is Fault.TRANSIENT


@each_vendor
def test_replies_that_were_billed_and_are_lost_can_be_counted(vendors, provider):
    account = Account(vendors, provider)
    vendors.instant, vendors.answer = True, lambda _: web.json_response({"choices": []})
    batch_id = account.submit()
    assert [outcome.may_be_billed for outcome in account.results(batch_id).values()] == [True] * 5
    vendors.intercept = lambda request: failure(404) if is_download(request) else None
    assert (account.results(batch_id), account.billed_calls) == ({}, 5)


@each_vendor
def test_a_batch_can_be_cancelled_twice(vendors, provider):
    account = Account(vendors, provider)
    batch_id = account.submit()
    account.cancel(batch_id)
    account.cancel(batch_id)
    assert (vendors.batches[0].state, account.results(batch_id), account.billed_calls) == ("cancelled", {}, 0)
    with pytest.raises(CallError, match="knows no batch") as caught:
        account.cancel(batch_id + "9")
    assert caught.value.status == 404


@pytest.mark.parametrize(
    ("provider", "stored"),
    [
        ("openai", ["file-0", "batch_0.output", "batch_0.errors"]),
        ("mistral", ["file-0", "batch_0.output", "batch_0.errors"]),
        ("anthropic", ["batch_0"]),
        ("gemini", ["file-0", "batch_0-output"]),
    ],
)
def test_all_that_a_batch_left_with_the_provider_can_be_deleted_twice(vendors, provider, stored):
    account, answers = Account(vendors, provider), iter([1, 2, 3, 4, failure(500)])
    vendors.instant, vendors.answer = True, lambda _: next(answers)
    batch_id = account.submit()
    account.delete_files(batch_id)
    account.delete_files(batch_id)
    assert vendors.deleted == stored


def test_a_full_queue_is_a_failure_of_its_own_that_gives_the_limit(vendors):
    vendors.queue_limit = 400
    account = Account(vendors, "openai")
    failed = account.results(account.submit())
    assert (failed.fault, failed.queue_limit, account.billed_calls) == (Fault.QUEUE_FULL, 400, 0)
    with pytest.raises(CallError) as refused:
        Account(vendors, "openai", base_url=f"{vendors.origin}/openai/v1").submit()
    assert (refused.value.fault, refused.value.queue_limit, vendors.deleted) == (Fault.QUEUE_FULL, 400, ["file-1"])


@pytest.mark.parametrize("path", AZURE_PATHS)
def test_azure_batches_go_to_the_resource_once_their_file_is_checked_and_their_files_expire(vendors, path):
    vendors.instant, vendors.lasting_files = True, 500
    account = Account(vendors, "openai", base_url=vendors.origin + path)
    batch_id = account.submit()
    assert (len(texts(account.results(batch_id))), account.find()) == (5, batch_id)
    assert {call["model"] for call in vendors.batches[0].calls.values()} == {"toy-batch" if "?" in path else "toy"}
    assert all(sent.headers["api-key"] == KEY for sent in vendors.received)
    assert all(("api-version=2025" in sent.path) == ("?" in path) for sent in vendors.received)
    assert next(sent.body for sent in vendors.received if sent.body)["output_expires_after"]["seconds"] == 30 * 86400


@pytest.mark.parametrize(("status", "words"), [("error", "Line 1 is bad"), ("pending", "did not finish checking")])
def test_an_upload_that_azure_does_not_pass_is_deleted_and_starts_no_batch(vendors, monkeypatch, status, words):
    file = {"id": "file-0", "status": status, "status_details": "Line 1 is bad"}
    vendors.intercept = lambda request: web.json_response(file) if request.method == "GET" else None
    monkeypatch.setattr("lexiprobe.clients.providers.batch_openai._LONGEST_CHECK_SECONDS", 0)
    with pytest.raises(CallError, match=words):
        Account(vendors, "openai", base_url=f"{vendors.origin}/openai/v1").submit()
    assert (vendors.batches, vendors.deleted) == ([], ["file-0"])


def test_a_batch_asks_for_no_service_tier(vendors):
    Account(vendors, "openai", params={"service_tier": "flex"}).submit()
    assert not any("service_tier" in call for call in vendors.batches[0].calls.values())


@pytest.mark.parametrize(
    ("provider", "code", "fault"),
    [
        ("openai", "model_not_found", Fault.FATAL),
        ("openai", "token_limit_exceeded", Fault.QUEUE_FULL),
        ("mistral", "", Fault.FATAL),
        ("gemini", "", Fault.FATAL),
    ],
)
def test_a_batch_refused_whole_says_why(vendors, provider, code, fault):
    account = Account(vendors, provider)
    batch_id = account.submit()
    vendors.fail(vendors.batches[0], "No such thing", code)
    error = account.results(batch_id)
    assert error.fault is fault
    assert "No such thing" in str(error)


@each_vendor
def test_a_batch_whose_id_was_lost_is_found_behind_pages_of_others(vendors, provider):
    account = Account(vendors, provider)
    vendors.instant, vendors.after_submit = True, lambda _: failure(502)
    for token in ("earlier", "mine", "later"):
        with pytest.raises(CallError):
            account.submit(token)
    vendors.batches += [Batch(f"other_{number}", provider, "/v1", {"x": {}}) for number in range(250)]
    assert account.find().removeprefix("batches/") == "batch_1"


@each_vendor
def test_a_batch_that_never_arrived_is_not_mistaken_for_its_twin(vendors, provider):
    account = Account(vendors, provider)
    vendors.instant = True
    account.submit("another")
    vendors.instant = False
    running = account.submit("a third")
    assert account.find(known=[running]) is None


def test_anthropic_cannot_tell_whose_a_running_batch_is(vendors):
    account = Account(vendors, "anthropic")
    batch_id = account.submit()
    with pytest.raises(Undecided, match=batch_id):
        account.find()
    vendors.end(vendors.batches[0], answered=0)
    assert account.find() == batch_id


@each_vendor
def test_a_torn_download_is_not_taken_for_the_whole(vendors, provider):
    account = Account(vendors, provider)
    vendors.instant = True
    batch_id = account.submit()
    vendors.intercept = lambda request: web.Response(text='{"custom_id": "ca') if is_download(request) else None
    with pytest.raises(CallError) as caught:
        account.results(batch_id)
    assert caught.value.fault is Fault.TRANSIENT


@each_vendor
def test_a_batch_of_another_account_is_not_taken_for_an_empty_one(vendors, provider):
    with pytest.raises(CallError, match="key of the account that submitted it"):
        Account(vendors, provider).results("batches/batch_9" if provider == "gemini" else "batch_9")


@each_vendor
def test_sizes_cover_what_is_uploaded(vendors, provider):
    account = Account(vendors, provider)
    account.calls = {name.ljust(48, "x"): call for name, call in account.calls.items()}
    account.submit()
    sizes = sum(map(connect_batches(account.model).size, account.calls.values()))
    assert len(json.dumps(vendors.files.get("file-0") or vendors.received[0].body)) <= sizes


def assert_same_submissions(vendors):
    """The SDK went second, with the second file."""
    posts = [sent for sent in vendors.received if sent.method == "POST"]
    for ours, theirs in zip(posts[: len(posts) // 2], posts[len(posts) // 2 :], strict=True):
        body = json.loads(json.dumps(theirs.body).replace("file-1", "file-0")) or {}
        body.pop("timeout_hours", None)
        assert (ours.path, ours.body or {}, ours.headers["authorization"]) == (theirs.path, body, f"Bearer {KEY}")


def test_openai_batches_agree_with_its_sdk(vendors):
    from openai import OpenAI

    vendors.instant = True
    account = Account(vendors, "openai")
    account.results(account.submit())
    sdk, ours = OpenAI(base_url=vendors.url, api_key=KEY, _strict_response_validation=True), vendors.received[-2:]
    file = sdk.files.create(file=("a.jsonl", json.dumps(vendors.files["file-0"][0]).encode()), purpose="batch")
    sdk.batches.create(
        input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h", metadata={"lexiprobe": "mine"}
    )
    sdk.files.content(sdk.batches.retrieve("batch_0").output_file_id)
    assert [sent.path for sent in ours] == [sent.path for sent in vendors.received[-2:]]
    assert_same_submissions(vendors)
    assert vendors.files["file-0"][0].keys() == {"custom_id", "method", "url", "body"}


def test_mistral_batches_agree_with_its_sdk(vendors):
    from mistralai.client import Mistral

    vendors.instant = True
    account = Account(vendors, "mistral")
    account.results(account.submit())
    sdk, ours = Mistral(server_url=vendors.origin, api_key=KEY), vendors.received[-2:]
    content = json.dumps(vendors.files["file-0"][0]).encode()
    file = sdk.files.upload(file={"file_name": "a.jsonl", "content": content}, purpose="batch")
    sdk.batch.jobs.create(
        input_files=[file.id], endpoint="/v1/chat/completions", model="toy", metadata={"lexiprobe": "mine"}
    )
    sdk.files.download(file_id=sdk.batch.jobs.get(job_id="batch_0").output_file)
    assert [sent.path for sent in ours] == [sent.path for sent in vendors.received[-2:]]
    assert_same_submissions(vendors)
    account.find()
    sdk.batch.jobs.list(page=0, page_size=100, order_by="-created")
    assert set(vendors.received[-2].path.split("?")[1].split("&")) <= set(
        vendors.received[-1].path.split("?")[1].split("&")
    )


def test_anthropic_batches_agree_with_its_sdk(vendors):
    from anthropic import Anthropic

    vendors.instant = True
    account = Account(vendors, "anthropic")
    account.results(account.submit())
    sdk, ours = Anthropic(base_url=vendors.origin, api_key=KEY, _strict_response_validation=True), vendors.received[-2:]
    sdk.messages.batches.create(requests=vendors.received[0].body["requests"])
    assert [line.result.type for line in sdk.messages.batches.results("batch_0")] == ["succeeded"] * 5
    assert [sent.path for sent in ours] == [sent.path for sent in vendors.received[-2:]]
    assert_same_submissions(vendors)


def test_gemini_batches_agree_with_its_sdk(vendors, tmp_path):
    from google import genai

    account = Account(vendors, "gemini")
    batch_id = account.submit()
    vendors.end(vendors.batches[0])
    account.results(batch_id)
    account.cancel(account.submit("another"))
    account.delete_files(batch_id)
    ours = list(vendors.received)
    vendors.received.clear()
    vendors.deleted.clear()
    (tmp_path / "calls.jsonl").write_text(json.dumps(vendors.files["file-0"][0]))
    with genai.Client(
        api_key=KEY, vertexai=False, http_options={"base_url": vendors.origin, "api_version": "v1beta"}
    ) as sdk:
        file = sdk.files.upload(file=tmp_path / "calls.jsonl", config={"mime_type": "application/jsonl"})
        sdk.batches.cancel(
            name=sdk.batches.create(model="toy", src=file.name, config={"display_name": "lexiprobe-mine"}).name
        )
        job = sdk.batches.get(name=batch_id)
        assert (job.state.name, job.dest.file_name) == ("JOB_STATE_SUCCEEDED", "files/batch_0-output")
        sdk.files.delete(name=file.name)

    def shapes(received):
        return {(sent.method, re.sub(r"(?<=[-_=])\d+", "N", sent.path)) for sent in received}

    assert shapes(vendors.received) <= shapes(ours)
    assert json.dumps(ours[2].body).replace("file-0", "file-2") == json.dumps(vendors.received[2].body, sort_keys=True)
