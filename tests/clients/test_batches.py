import asyncio
import json
import time

import pytest
from aiohttp import web

from lexiprobe.clients import CallError, Fault, Undecided, connect_batches, form_for
from lexiprobe.common.exchange import Call, Message
from support.asking import KEY, TASK, deliveries, model_at
from support.standin import failure, prompt_of
from support.vendors import Batch

each_vendor = pytest.mark.parametrize("provider", ["openai", "anthropic", "mistral"])


class Account:
    """Each step is made on a new connection, as after a restart."""

    def __init__(self, vendors, provider, **settings):
        self.model = model_at(vendors, provider, answer="text", **settings)
        form = form_for(self.model, TASK)
        self.calls = {f"call-{number}": Call(form, [Message("user", str(number))]) for number in range(5)}
        vendors.answer = lambda body: prompt_of({"messages": body.get("messages") or body["input"]})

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
            return ended and (ended.failure or {name: outcome async for name, outcome in ended.outcomes})

        return self._do(read)


def texts(outcomes):
    return {name: outcome[0].reply.text for name, outcome in outcomes.items() if not isinstance(outcome, CallError)}


@pytest.mark.parametrize(
    ("provider", "endpoint"), [("openai", "chat"), ("openai", "responses"), ("anthropic", "chat"), ("mistral", "chat")]
)
def test_a_batch_gives_the_same_replies_as_live_calls_although_they_come_reordered(vendors, provider, endpoint):
    account = Account(vendors, provider, endpoint=endpoint)
    batch_id = account.submit()
    assert account.results(batch_id) is None
    vendors.end(vendors.batches[0])
    outcomes = account.results(batch_id)
    assert texts(outcomes) == {f"call-{number}": str(number) for number in range(5)}
    assert outcomes["call-0"][0].reply == deliveries(account.model, account.calls["call-0"].messages)[0].reply
    assert {"model": "toy"} | next(iter(vendors.batches[0].calls.values())) == vendors.requests[0]


@each_vendor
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


@pytest.mark.parametrize(
    ("provider", "code", "fault"),
    [
        ("openai", "model_not_found", Fault.FATAL),
        ("openai", "token_limit_exceeded", Fault.QUEUE_FULL),
        ("mistral", "", Fault.FATAL),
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
    assert account.find() == "batch_1"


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
    is_download = lambda request: request.path.endswith(("content", "results"))  # noqa: E731
    vendors.intercept = lambda request: web.Response(text='{"custom_id": "ca') if is_download(request) else None
    with pytest.raises(CallError) as caught:
        account.results(batch_id)
    assert caught.value.fault is Fault.TRANSIENT


@each_vendor
def test_a_batch_of_another_account_is_not_taken_for_an_empty_one(vendors, provider):
    with pytest.raises(CallError, match="key of the account that submitted it"):
        Account(vendors, provider).results("batch_9")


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
