"""`lexiprobe check`, and a sweep through every hosted provider."""

import re

import pytest

from support.standin import failure

HOSTED = ["openai", "anthropic", "mistral", "gemini", "cohere"]


def hosted(vendors):
    urls = {provider: vendors.url if provider == "openai" else vendors.origin for provider in HOSTED}
    usual = {"api_key_env": "TEST_KEY", "answer": "tool"}
    return {provider: usual | {"provider": provider, "base_url": url} for provider, url in urls.items()}


def test_check_sends_one_request_to_each_model(lab, vendors):
    lab.rating_sweep(vendors, models=hosted(vendors))
    output = lab.lexiprobe("check", "sweep.toml")
    assert len(vendors.received) == 5
    assert re.findall(r"^(\w+) +\w+ +works +\{", output, re.MULTILINE) == HOSTED
    assert not lab.cache.exists()


def test_check_shows_which_modes_work(lab, server):
    server.answer = lambda body: failure(400, "tools are not supported") if "tools" in body else 4
    lab.rating_sweep(server, answer="tool")
    output = lab.lexiprobe("check", "sweep.toml", "--all-modes", status=3)
    results = dict(re.findall(r"^m +(\w+) +(works|fails)", output, re.MULTILINE))
    assert results == {"tool": "fails", "json": "works", "text": "works", "logprobs": "works"}
    assert 'tools are not supported. Set answer = "json"' in output
    lab.rating_sweep(server, answer="json")
    lab.lexiprobe("check", "sweep.toml", "--all-modes")


@pytest.mark.parametrize(
    ("answer", "words"), [("About four.", "does not follow the schema"), (("", "length"), "max_tokens")]
)
def test_a_reply_that_holds_no_answer_does_not_pass(lab, server, answer, words):
    server.answer = lambda _: answer
    lab.rating_sweep(server, answer="json")
    assert words in lab.lexiprobe("check", "sweep.toml", status=3)


def test_a_missing_key_is_found_before_any_request(lab, server):
    lab.rating_sweep(server, models={"open": {}, "locked": {"api_key_env": "NO_SUCH_KEY"}})
    assert "models.locked: the environment variable NO_SUCH_KEY" in lab.lexiprobe("check", "sweep.toml", status=2)
    assert server.requests == []


def test_one_sweep_asks_every_hosted_provider(lab, vendors):
    vendors.answer = lambda body: int(re.search(r"Rate a(\d)", str(body))[1]) * 7 % 11 // 2
    lab.rating_sweep(vendors, pairs=3, models=hosted(vendors))
    lab.run()
    ratings = lab.observations().sort("word1").group_by("model").agg("rating")
    assert dict(ratings.rows()) == dict.fromkeys(HOSTED, [0, 3, 1])  # noqa: RUF024
