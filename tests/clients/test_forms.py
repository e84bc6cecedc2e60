"""A model's settings, and the forms that they give. Forms are cache keys: these expectations may never change."""

import subprocess
import sys

import pytest
from msgspec.structs import astuple, replace
from pydantic import ValidationError

from lexiprobe.clients import Model, answer_mode, check_ready, draws_per_request, form_for, require_single_tokens
from lexiprobe.common.errors import InputError
from lexiprobe.common.exchange import AnswerFormat
from support.asking import KEY, TASK

STARTED = replace(TASK, reply_start="Rating: ")


def model(provider="vllm", **settings):
    return Model(provider=provider, model="toy", **settings)


@pytest.mark.parametrize(
    ("provider", "answer", "limit", "draws"),
    [
        ("vllm", "tool", 48, 256),
        ("openai-compatible", "json", 48, 1),
        ("openai", "tool", 2096, 1),
        ("anthropic", "json", 2096, 1),
        ("mistral", "tool", 2096, 1),
        ("gemini", "tool", 2096, 1),
        ("cohere", "tool", 2096, 1),
    ],
)
def test_each_providers_defaults(provider, answer, limit, draws):
    form = form_for(model(provider), STARTED)
    assert astuple(form) == (provider, "chat", "toy", None, answer, TASK.schema, "", {"max_tokens": limit})
    assert (answer_mode(model(provider)), draws_per_request(model(provider))) == (answer, draws)


@pytest.mark.parametrize(
    ("settings", "task", "expected"),
    [
        ({"provider": "transformers"}, STARTED, ("chat", "text", "Rating: ", {"max_tokens": 48})),
        ({"provider": "embeddings"}, STARTED, ("embeddings", "embedding", "", {})),
        (
            {"provider": "openai", "endpoint": "completions"},
            STARTED,
            ("completions", "text", "Rating: ", {"max_tokens": 48}),
        ),
        ({"answer": "logprobs"}, STARTED, ("chat", "logprobs", "Rating: ", {"max_tokens": 1})),
        (
            {"answer": "logprobs", "params": {"top_logprobs": 5}},
            AnswerFormat(9),
            ("chat", "text", "", {"max_tokens": 9}),
        ),
        ({"answer": "tool"}, AnswerFormat(9, reply_start="1."), ("chat", "text", "1.", {"max_tokens": 9})),
    ],
)
def test_a_form_holds_only_what_its_mode_uses(settings, task, expected):
    form = form_for(model(**settings), task)
    assert (form.endpoint, form.answer, form.reply_start, form.params, form.schema) == (*expected, None)


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"])
def test_the_users_limit_wins_under_any_name(name):
    assert form_for(model("openai", params={name: 7}), TASK).params == {"max_tokens": 7}


def test_how_a_model_is_reached_is_no_part_of_a_form():
    far = model(base_url=["http://a.invalid", "http://b.invalid"], api_key_env="K", concurrency=2, tokenizer="t")
    assert astuple(form_for(far, TASK)) == astuple(form_for(model(serve=True), TASK))
    by_gateway = model(api_key_command="print-key", headers_env={"X-Team": "TEAM"})
    assert astuple(form_for(by_gateway, TASK)) == astuple(form_for(model(), TASK))


def test_params_reach_the_form_as_they_were_written():
    params = {"temperature": 1, "top_p": 0.5, "stop": ".", "own": [{"a": None}]}
    assert repr(form_for(model(params=params), TASK).params) == repr({"max_tokens": 48} | params)


def test_a_variant_keeps_replies_apart():
    settings = [{}, {"variant": "4-bit"}, {"revision": "abc"}, {"revision": "abc", "variant": "4-bit"}]
    assert [form_for(model(**one), TASK).revision for one in settings] == [None, "4-bit", "abc", "abc+4-bit"]


@pytest.mark.parametrize(
    ("provider", "written_out"),
    [
        ("openai", "https://api.openai.com/v1"),
        ("openai", "https://API.openai.com:443/v1/"),
        ("anthropic", "https://api.anthropic.com/v1"),
        ("gemini", "https://generativelanguage.googleapis.com/v1beta"),
    ],
)
def test_a_providers_own_address_written_out_is_the_same_server(provider, written_out):
    assert model(provider, base_url=written_out).servers == model(provider).servers
    assert not model(provider, base_url="https://gateway.invalid/v1").servers & model(provider).servers


@pytest.mark.parametrize(
    "settings",
    [{"params": {"temperature": 0.0}}, {"provider": "cohere"}, {"provider": "openai", "endpoint": "responses"}],
)
def test_draws_do_not_fold_without_n_or_without_sampling(settings):
    assert draws_per_request(model(draws_per_request=5, **settings)) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "cohere"])
def test_a_reply_start_is_refused_where_it_would_be_ignored(provider):
    with pytest.raises(InputError, match="cannot continue a reply"):
        form_for(model(provider, answer="text"), STARTED)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"provider": "antropic"}, "Did you mean 'anthropic'"),
        ({"provider": "ollama"}, "openai-compatible"),
        ({"provider": "anthropic", "answer": "logprobs"}, "Choose from: json, tool, text"),
        ({"endpoint": "completions", "answer": "tool"}, "on its completions endpoint"),
        ({"provider": "gemini", "endpoint": "responses"}, "no responses endpoint"),
        ({"batch": True}, "not with vllm"),
        ({"base_url": "localhost:8000"}, "give a web address"),
        ({"base_url": "http://a.invalid:port/v1"}, "give a web address"),
        ({"base_url": "http://a.invalid/v1/chat/completions"}, "leave the endpoint off"),
        ({"base_url": []}, "empty"),
        ({"base_url": [f"http://me:{KEY[8:]}@a.invalid/v1"]}, "api_key_env"),
        ({"base_url": f"http://a.invalid/v1?key={KEY}"}, "api_key_env"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"params": {"api_key": KEY}}, "api_key_env"),
        ({"params": {"n": 5}}, "repetitions"),
        ({"params": {"stream": True}}, "read whole"),
        ({"params": {"logprobs": True}}, "choose `answer`"),
        ({"params": {"temperature": "0.7"}}, "must be a number"),
        ({"params": {"logit_bias": {"1": float("inf")}}}, "inf or nan"),
        ({"params": {"max_tokens": 5, "max_completion_tokens": 6}}, "set twice"),
        ({"provider": "anthropic", "params": {"seed": 1}}, "takes no seed"),
        ({"provider": "transformers", "params": {"temprature": 1}}, "Did you mean 'temperature'"),
        ({"provider": "transformers", "base_url": "http://a.invalid"}, "runs in this process"),
        ({"serve": ["--port=80"]}, "sets --port itself"),
        ({"serve": "--dtype half"}, "list of flags"),
        ({"serve": True, "base_url": "http://a.invalid"}, "no base_url"),
        ({"timeout": float("inf")}, "finite"),
        ({"provider": "azure"}, 'provider = "openai"'),
        ({"params": {"max_tokens": True}}, "must be a whole number"),
        ({"params": {"stop": [""]}}, "a text or a list of texts"),
        ({"headers_env": {"Authorization": f"Bearer {KEY}"}}, "not the key itself"),
        ({"headers_env": {f"Authorization: Bearer {KEY}": "A"}}, "name alone"),
        ({"headers_env": {"Host": "A"}}, "sets the Host header"),
        ({"api_key_env": "A", "api_key_command": "b"}, "keep one"),
        ({"params": {"response_format": {"type": "json_object"}}}, 'needs answer = "json"'),
        ({"params": {"response_format": {"type": "json_schema"}}}, "choose `answer`"),
        ({"provider": "anthropic", "params": {"response_format": {"type": "json_object"}}}, "no JSON mode without"),
        ({"endpoint": "embeddings", "answer": "text"}, "Leave `answer` out"),
        ({"provider": "transformers", "params": {"layer": 1}}, "no parameter 'layer'"),
    ],
)
def test_mistakes_are_named_and_no_key_is_repeated(settings, words):
    with pytest.raises(ValidationError, match=words) as caught:
        model(**settings)
    assert KEY[8:] not in str(caught.value)


def test_what_is_missing_is_found_without_a_request(monkeypatch):
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY is not set"):
        check_ready(model("anthropic"))
    with pytest.raises(InputError, match="AZURE_OPENAI_API_KEY is not set"):
        check_ready(model("openai", base_url="https://mine.openai.azure.com/openai/v1"))
    with pytest.raises(InputError, match="base_url"):
        check_ready(model())
    monkeypatch.setenv("MISTRAL_API_KEY", "“sk-pasted”")
    with pytest.raises(InputError, match="characters that no key has"):
        check_ready(model("mistral"))
    monkeypatch.setenv("MISTRAL_API_KEY", f"{KEY}\r\n")
    check_ready(model("mistral"))


def test_points_of_several_characters_pass_only_where_they_are_known_to_be_one_token():
    require_single_tokens(model(), list("0123456"))
    require_single_tokens(model("openai"), ["9", "10"])
    with pytest.raises(InputError, match="'10' may not be a single token"):
        require_single_tokens(model(), ["9", "10"])
    with pytest.raises(InputError, match=r"'0\.5' may not be"):
        require_single_tokens(model("openai"), ["0", "0.5"])
    with pytest.raises(InputError, match="21 points"):
        require_single_tokens(model("openai"), [str(point) for point in range(21)])
    require_single_tokens(model("openai", answer="logprobs", params={"top_logprobs": 5}), list(map(str, range(11))))


def test_reading_settings_loads_no_heavy_library():
    code = "import sys, lexiprobe.clients; print({'torch', 'httpx', 'aiohttp', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_grid_that_no_sweep_has_expanded_is_not_ignored():
    with pytest.raises(InputError, match="works only in a sweep"):
        form_for(Model(provider="vllm", model="toy", grid={"temperature": [0, 1]}), TASK)
