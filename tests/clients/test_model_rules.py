"""Settings that particular models refuse. Each is found before it costs money, and the line that is offered works."""

import re
import tomllib

import pytest

from lexiprobe.clients import Fault, Model, draws_per_request, form_for, model_warnings, obstacles
from lexiprobe.common.exchange import AnswerFormat
from support.asking import QUESTION, SCHEMA, TASK, error, model_at, reply

NO_THINKING = {"reasoning_effort": "none"}
JSON_OBJECT = {"response_format": {"type": "json_object"}}


def offered(cure):
    """The settings after the last "set" in a cure."""
    lines = re.split(r"\b[Ss]et ", cure)[-1].removesuffix(".").replace(" and params = ", "\nparams = ")
    return tomllib.loads(lines)


@pytest.mark.parametrize(
    ("provider", "settings", "line"),
    [
        ("openai", {"model": "gpt-6-luna"}, {"params": NO_THINKING}),
        ("openai", {"model": "gpt-5.6-sol", "params": {"reasoning_effort": "low"}}, {"params": NO_THINKING}),
        (
            "openai",
            {"model": "gpt-6-sol", "answer": "json", "params": {"temperature": 0, "logit_bias": {"1 2": 3}}},
            {"params": {"temperature": 0, "logit_bias": {"1 2": 3}} | NO_THINKING},
        ),
        ("openai", {"model": "gpt-6-astra"}, {"answer": "json"}),
        (
            "openai",
            {"model": "gpt-6.1-sol", "answer": "logprobs", "params": {"top_p": 0.5, "seed": 1} | NO_THINKING},
            {"answer": "json", "params": {"seed": 1}},
        ),
        ("openai", {"model": "gpt-6-luna", "answer": "text", "params": {"stop": "\n"}}, {"params": {}}),
        ("openai", {"endpoint": "responses", "params": {"stop": "\n", "top_p": 0.5}}, {"params": {"top_p": 0.5}}),
        ("openai-compatible", {"endpoint": "responses", "params": {"stop": "\n"}}, {"params": {}}),
        ("gemini", {"model": "gemini-3.5-flash", "params": NO_THINKING}, {"params": {"reasoning_effort": "low"}}),
        (
            "gemini",
            {"model": "gemini-2.5-pro", "params": NO_THINKING},
            {"params": {"thinking_config": {"thinkingBudget": 128}}},
        ),
    ],
)
def test_a_setting_that_cannot_work_sends_nothing_and_its_cure_works(vendors, monkeypatch, provider, settings, line):
    model = model_at(vendors, provider, **settings)
    caught = error(model)
    assert (caught.fault, offered(caught.cure), vendors.received) == (Fault.FATAL, line, [])
    assert reply(model_at(vendors, provider, **settings | line)).finish == "stop"
    monkeypatch.setattr("lexiprobe.clients.http.client.refuse_obstacles", lambda _: None)
    assert error(model).status == 400


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "gpt-6-luna", "endpoint": "responses"},
        {"model": "gpt-6-astra", "endpoint": "responses", "params": {"reasoning_effort": "high"}},
        {"model": "gpt-6-luna", "answer": "json", "params": {"temperature": 1}},
        {"model": "gpt-5.4-mini", "params": {"temperature": 0.5}},
    ],
)
def test_settings_that_work_are_not_refused(vendors, settings):
    assert reply(model_at(vendors, "openai", **settings)).finish == "stop"


def test_following_each_cure_in_turn_gets_logprobs_from_the_newest_models(vendors):
    settings = {"model": "gpt-6-luna", "answer": "logprobs"}
    settings |= offered(error(model_at(vendors, "openai", **settings)).cure)
    refused = error(model_at(vendors, "openai", **settings))
    assert (refused.status, refused.may_be_billed, vendors.draws) == (400, False, 0)
    settings |= offered(refused.cure)
    assert settings["params"] == NO_THINKING | {"top_logprobs": 5, "max_tokens": 16}
    assert reply(model_at(vendors, "openai", **settings)).logprobs


def test_the_newest_models_are_asked_for_one_reply_at_a_time():
    assert draws_per_request(Model(provider="openai", model="gpt-6-luna", draws_per_request=5)) == 1
    assert draws_per_request(Model(provider="openai", model="gpt-5.4-mini", draws_per_request=5)) == 5


def test_gemini_is_told_not_to_think_by_a_budget_of_zero(vendors):
    reply(model_at(vendors, "gemini", model="gemini-2.5-flash", params=NO_THINKING))
    assert vendors.requests[0]["generationConfig"]["thinkingConfig"] == {"thinkingBudget": 0}


def test_azures_responses_endpoint_is_not_under_a_deployment(vendors):
    url = f"{vendors.origin}/openai/deployments/toy?api-version=1"
    reply(model_at(vendors, "openai", endpoint="responses", base_url=url))
    assert vendors.received[0].path == "/openai/responses?api-version=1"


def test_endpoints_that_are_gone_or_are_not_what_they_seem():
    [gone] = obstacles(Model(provider="openai", model="davinci-002", endpoint="completions"))
    assert offered(gone.cure) == {"endpoint": "chat"}
    ollama = {"provider": "openai-compatible", "model": "toy", "base_url": "http://a.invalid:11434/v1"}
    [no_logprobs] = obstacles(Model(**ollama, endpoint="completions", answer="logprobs"))
    [templated] = model_warnings(Model(**ollama, endpoint="completions"))
    assert ("no logprobs" in no_logprobs.cause, "chat template" in templated.cause) == (True, True)
    assert obstacles(Model(**ollama, endpoint="completions")) == obstacles(Model(**ollama, answer="logprobs")) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"provider": "openai", "model": "gpt-4.1-mini"}, "2027-01-14"),
        ({"provider": "openai", "model": "gpt-4o-2024-08-06"}, "2027-01-14"),
        ({"provider": "anthropic", "model": "claude-opus-4-5-20251101"}, "2027-01-22"),
        ({"serve": ["--max-model-len", 9, "--quantization", "awq", "--dtype=half"]}, "--quantization and --dtype can"),
        ({"serve": ["--chat_template", "mine.jinja"]}, "--chat-template"),
        ({"serve": ["--dtype=half"], "variant": "half"}, None),
        ({"serve": ["--max-model-len", 9]}, None),
        ({"provider": "openai", "model": "gpt-5.4-mini"}, None),
    ],
)
def test_warnings(settings, words):
    warnings = model_warnings(Model(**{"provider": "vllm", "model": "toy"} | settings))
    assert [words in warning.cause for warning in warnings] == ([True] if words else [])


def test_a_server_with_no_schemas_is_offered_its_json_mode(vendors):
    settings = {"model": "deepseek-chat"}
    settings |= offered(error(model_at(vendors, "openai-compatible", **settings)).cure)
    assert settings["params"] == JSON_OBJECT
    assert reply(model_at(vendors, "openai-compatible", **settings)).text.startswith('{"rating": ')


@pytest.mark.parametrize(
    ("provider", "endpoint"), [("vllm", "chat"), ("openai", "responses"), ("mistral", "chat"), ("cohere", "chat")]
)
def test_json_without_a_schema_describes_the_json_in_the_prompt(vendors, provider, endpoint):
    model = model_at(vendors, provider, endpoint=endpoint, answer="json", params=JSON_OBJECT)
    reply(model)
    [sent] = vendors.requests
    assert (sent.get("response_format") or sent["text"]["format"]) == {"type": "json_object"}
    # Replies are cached without these words, so they may never change.
    words = '\n\nAnswer in json, as {"rating": ...}, following this JSON schema: '
    schema = str(SCHEMA).replace("'", '"').replace("False", "false")
    assert (sent.get("messages") or sent["input"])[-1]["content"] == QUESTION[0].content + words + schema
    assert "response_format" in form_for(model, TASK).params
    assert "response_format" not in form_for(model, AnswerFormat(8)).params
