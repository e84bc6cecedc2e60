"""What each provider's failures mean."""

import asyncio
import gzip
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from lexiprobe.clients import CallError, Fault, form_for
from lexiprobe.common.exchange import Call
from support.asking import KEY, QUESTION, TASK, connected, deliveries, error, model_at, reply
from support.standin import failure

PROVIDERS = ["vllm", "openai", "anthropic", "mistral", "gemini", "cohere"]
TOO_LARGE = "Request too large for toy on tokens per min (TPM): Limit 30000, Requested {}."


def said(message, **fields):
    return {"error": {"message": message, **fields}}


def quota(name):
    return said("You exceeded your current quota", details=[{"violations": [{"quotaId": name}]}, {"retryDelay": "33s"}])


def respond(vendors, status, body, headers=None):
    vendors.intercept = lambda _: web.json_response(body, status=status, headers=headers)


CASES = {
    Fault.NO_CREDIT: [
        (402, said("Pay")),
        (429, said("You exceeded your current quota", type="insufficient_quota")),
        (429, said("Stop", code="credit_balance_exhausted")),
        (429, said("Stop", code="project_spend_limit_exceeded")),
        (429, said("Stop", code="organization_usage_limit_exceeded")),
        (429, said("Stop", details={"error_code": "enforced_spend_limit_reached"})),
        (400, said("Your credit balance is too low")),
        (400, said("You have reached your specified API usage limits")),
        (429, quota("GenerateRequestsPerDayPerProjectPerModel")),
        (429, said("Your prepayment credits are depleted")),
        (429, {"message": "A Trial key is limited to 1000 API calls / month"}),
        (403, said("Budget limit exceeded")),
    ],
    Fault.THROTTLED: [
        (429, said("Rate limit reached", code="rate_limit_exceeded")),
        (429, quota("GenerateRequestsPerMinutePerProjectPerModel")),
        (429, said(TOO_LARGE.format(2000))),
        (429, {"message": "Too many tokens, please wait"}),
        (429, said("Your account is temporarily restricted to 3 requests a minute")),
        (429, said("Flex has no capacity just now", code="resource_unavailable")),
    ],
    Fault.TRANSIENT: [
        *((status, said("Oops")) for status in (408, 409, 500, 502, 503, 504, 529)),
        (500, said("The server failed near the maximum context length")),
        (200, said("Upstream failed", code=502)),
        (200, said("Upstream flagged it", code="content_filter")),
    ],
    Fault.BAD_REQUEST: [
        (413, said("Big")),
        (429, said(TOO_LARGE.format(31000))),
        (400, said("This model's maximum context length is 1024 tokens.", param="input_tokens")),
        (400, said("Long", type="exceed_context_size_error")),
        (400, said("prompt is too long: 300000 tokens > 200000 maximum")),
        (400, {"message": "too many tokens: the total is over the limit"}),
        (400, said("Something odd about this one", type="invalid_request_error", param=None, code=None)),
    ],
    Fault.FATAL: [
        *((status, said("No")) for status in (401, 403, 404, 498)),
        (400, said("Unsupported value: 'temperature'")),
        (400, said("max_tokens is too large: 4096. This model's maximum context length is 1024")),
        (422, {"message": {"detail": [{"loc": ["body", "x"], "msg": "Extra inputs are not permitted"}]}}),
        (400, said("Bad", details=[{"reason": "API_KEY_INVALID"}])),
        (400, said("Not here", status="FAILED_PRECONDITION")),
        (400, said("Held", details={"error_code": "organization_on_hold"})),
        (500, said("tools param requires --jinja flag")),
    ],
}


@pytest.mark.parametrize(("fault", "status", "body"), [(fault, *case) for fault in CASES for case in CASES[fault]])
def test_failures_are_told_apart_by_status_and_body(vendors, fault, status, body):
    respond(vendors, status, body)
    caught = error(model_at(vendors, "openai"))
    assert (caught.fault, caught.status) == (fault, status)
    assert len(vendors.received) == 1


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, said("The response was filtered", code="content_filter")),
        (400, said("The response was filtered", code="invalid_prompt")),
        (403, said("The response was filtered: toy requires moderation, and your input was flagged")),
    ],
)
def test_a_filtered_prompt_is_a_reply_for_each_draw(vendors, status, body):
    respond(vendors, status, body)
    replies = [delivery.reply for delivery in deliveries(model_at(vendors, "openai"), draws=2)]
    assert [(each.finish, each.refusal[:25]) for each in replies] == [("rejected", "The response was filtered")] * 2


ACCOUNT_FAILURES = [
    "Your account was flagged for violating our usage policies.",
    "This organization has been disabled.",
    "Your request was flagged because the project is suspended.",
    "Your resource has been temporarily blocked because we detected behavior that may violate our content policy.",
    "We have deactivated your account.",
    "This API key was revoked.",
    "Your access was terminated due to violation of our policies.",
]


@pytest.mark.parametrize("message", ACCOUNT_FAILURES)
@pytest.mark.parametrize("status", [200, 400, 403])
def test_a_failure_of_the_account_is_never_a_rejected_prompt(vendors, status, message):
    respond(vendors, status, said(message, code="content_policy_violation", type="moderation"))
    caught = error(model_at(vendors, "openai"))
    assert (caught.fault, caught.detail) == (Fault.FATAL, message)
    assert caught.cure.startswith("Check the account")


@pytest.mark.parametrize(
    "body",
    [
        said(
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.", code="invalid_prompt"
        ),
        said("The user message was flagged."),
        said("We've limited access to this content for safety reasons.", code="invalid_prompt"),
        said("Your input was flagged", metadata={"flagged_input": "Rate account and blocked: my account is locked"}),
    ],
)
def test_a_rejected_prompt_is_not_taken_for_a_failure_of_the_account(vendors, body):
    respond(vendors, 400, body)
    assert reply(model_at(vendors, "openai")).finish == "rejected"


@pytest.mark.parametrize(
    ("response", "billed"),
    [
        *(({"status": status, "text": "{}"}, False) for status in (400, 429, 500, 503)),
        ({"status": 504, "text": "{}"}, True),
        ({"text": '{"choices": []}'}, True),
        ({"text": "<html>Sign in to the network</html>"}, False),
    ],
)
def test_a_failure_says_whether_it_may_have_been_billed(vendors, response, billed):
    vendors.intercept = lambda _: web.Response(**response)
    assert error(model_at(vendors, "openai")).may_be_billed is billed


def test_a_firewalls_page_is_never_a_reply(vendors):
    vendors.intercept = lambda _: web.Response(status=403, text="<h1>content_filter: it was flagged by moderation</h1>")
    caught = error(model_at(vendors, "openai"))
    assert (caught.fault, "a proxy or firewall" in caught.cure) == (Fault.FATAL, True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_200_without_a_reply_is_never_a_reply(vendors, provider):
    bodies = [b"", b"<html>Sign in</html>", b'{"choices": [{"mess', b"{}", b"null", b"[]", b"\xff\xfe", b"[" * 100_000]
    bodies += [b'{"choices": []}', b'{"choices": [{}]}', b'{"choices": [{"message": {"content": 4}}]}']
    bodies += [b'{"error": {"message": "Overloaded"}}', b'{"candidates": [{}]}', b'{"content": []}']
    bodies += [b'{"choices": [{"finish_reason": "error", "message": {"content": "4"}}]}']
    bodies += [b'{"finish_reason": "ERROR", "message": {"content": [{"type": "text", "text": "4"}]}}']
    for body in bodies:
        vendors.intercept = lambda _, body=body: web.Response(body=body)
        caught = error(model_at(vendors, provider))
        assert (caught.fault, caught.status) == (Fault.TRANSIENT, 200), body


def test_a_failed_response_is_never_a_reply(vendors):
    respond(vendors, 200, {"status": "failed", "output": [], "error": {"code": "server_error", "message": "Oops"}})
    assert error(model_at(vendors, "openai", endpoint="responses")).fault is Fault.TRANSIENT


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, {}, 0.25),
        ({"Retry-After": "1.5"}, {}, 1.5),
        ({}, quota("PerMinute"), 33),
        *(({"Retry-After": odd}, {}, None) for odd in ("soon", "-1", "nan", "inf", "")),
        ({"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"}, {}, 0),
    ],
)
def test_the_wait_that_a_server_asks_for(vendors, headers, body, wait):
    respond(vendors, 429, body, headers)
    assert error(model_at(vendors, "openai")).wait == wait


def test_a_wait_given_as_a_date(vendors):
    respond(vendors, 503, {}, {"Retry-After": formatdate(time.time() + 600, usegmt=True)})
    assert 540 < error(model_at(vendors, "openai")).wait <= 600


def test_headers_can_change_a_failures_meaning(vendors):
    respond(vendors, 402, said("Too many requests in flight for your balance"), {"Retry-After": "2"})
    assert error(model_at(vendors, "openai-compatible")).fault is Fault.THROTTLED
    respond(vendors, 500, said("Never"), {"x-should-retry": "false"})
    assert error(model_at(vendors, "anthropic")).fault is Fault.BAD_REQUEST


@pytest.mark.parametrize(
    ("provider", "settings", "status", "message", "cure"),
    [
        ("anthropic", {"answer": "tool"}, 400, 'tool_choice: type "tool" is not supported', 'answer = "json"'),
        ("openai", {}, 400, "Function tools with reasoning_effort are not supported", 'endpoint = "responses"'),
        ("openai", {"answer": "json"}, 400, "'response_format' is not supported with this model", 'answer = "tool"'),
        ("gemini", {"answer": "logprobs"}, 400, "Logprobs is not enabled for this model", 'answer = "json"'),
        ("openai", {}, 400, "Unsupported parameter: 'n'", "draws_per_request = 1"),
        ("gemini", {}, 400, "Multiple candidates is not enabled for this model", "draws_per_request = 1"),
        ("vllm", {}, 400, "you must provide a chat template", 'endpoint = "completions"'),
        ("openai", {"params": {"temperature": 0.1}}, 400, "temperature cannot be 0.1", "params.temperature"),
        ("openai", {}, 401, "Incorrect key", "Check the key in TEST_KEY"),
        ("mistral", {}, 404, "Not found", "Check the model's name ('toy')"),
    ],
)
def test_a_refused_setting_is_named_with_its_cure(vendors, provider, settings, status, message, cure):
    respond(vendors, status, said(message))
    caught = error(model_at(vendors, provider, **settings), draws=2)
    assert caught.fault is Fault.FATAL
    assert message in str(caught)
    assert cure in str(caught)


def test_once_settings_have_worked_a_400_is_about_its_prompt(vendors):
    model = model_at(vendors, "openai")
    call = Call(form_for(model, TASK), QUESTION)

    async def ask_twice():
        async with connected(model) as client:
            await client.ask(call)
            vendors.intercept = lambda _: failure(400, "The model could not parse this text")
            await client.ask(call)

    with pytest.raises(CallError) as caught:
        asyncio.run(ask_twice())
    assert caught.value.fault is Fault.BAD_REQUEST


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_key_that_is_sent_back_is_scrubbed(vendors, provider):
    vendors.answer = lambda _: f"Your key is {KEY}"
    [delivery] = deliveries(model_at(vendors, provider, answer="text"))
    assert delivery.reply.text == "Your key is [key]"
    assert KEY.encode() not in delivery.raw
    vendors.intercept = lambda _: failure(401, f"Incorrect key\x1b[2J: {KEY}")
    assert "Incorrect key [2J: [key]" in str(error(model_at(vendors, provider)))


def test_a_placeholder_key_does_not_spoil_answers(vendors, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "nothing")
    vendors.answer = lambda _: "nothing"
    assert reply(model_at(vendors, "vllm", answer="text")).text == "nothing"


def test_a_reply_that_never_comes_times_out(vendors):
    vendors.intercept = lambda _: asyncio.sleep(60)
    caught = error(model_at(vendors, "vllm", timeout=0.1))
    assert (caught.fault, "`timeout`" in str(caught), caught.may_be_billed) == (Fault.TRANSIENT, True, True)


@pytest.mark.parametrize("sent", [b"", b"Not HTTP\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"])
def test_a_broken_connection_is_tried_again(vendors, sent):
    def hang_up(request):
        request.transport.write(sent)
        request.transport.close()
        return web.Response()

    vendors.intercept = hang_up
    assert error(model_at(vendors, "vllm")).fault is Fault.TRANSIENT


def test_an_endless_reply_is_cut_off(vendors):
    async def go_on(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b" " * 2**16)
            await asyncio.sleep(0)

    vendors.intercept = go_on
    assert "8 MiB" in str(error(model_at(vendors, "vllm")))


def test_a_compressed_reply_is_read_up_to_the_same_limit(vendors):
    def compressed(padding):
        body = b'{"choices": [{"message": {"content": "4"}}]}' + b" " * padding
        return lambda _: web.Response(body=gzip.compress(body, 1), headers={"Content-Encoding": "gzip"})

    vendors.intercept = compressed(0)
    assert reply(model_at(vendors, "vllm")).text == "4"
    vendors.intercept = compressed(9 * 2**20)
    assert "8 MiB" in str(error(model_at(vendors, "vllm")))


def test_out_of_credit_stops_that_model_at_once_and_the_run_resumes(lab, vendors, server):
    vendors.intercept = lambda _: failure(429, f"No quota left on {KEY}", type="insufficient_quota")
    paid = {"provider": "openai", "base_url": vendors.url, "api_key_env": "TEST_KEY"}
    lab.rating_sweep(server, models={"paid": paid, "free": {}})
    output = lab.run(status=3)
    assert "No quota left on [key]. Add credit" in output
    assert (len(vendors.received), len(server.requests)) == (1, 20)
    vendors.intercept = None
    lab.run()
    assert (len(vendors.received), len(server.requests)) == (21, 20)
    assert not any(KEY.encode() in path.read_bytes() for path in lab.folder.rglob("*") if path.is_file())
