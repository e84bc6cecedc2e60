"""Sweeps against real servers, which these variables switch on.

LEXIPROBE_TEST_SERVER, LEXIPROBE_TEST_MODEL   a running server's base URL, and its model
LEXIPROBE_TEST_PROVIDER                       default: vllm
LEXIPROBE_TEST_LLAMA                          a folder made by `llama-cpu install`
LEXIPROBE_TEST_THINKER                        a GGUF file of a model that thinks first, for that llama.cpp
"""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from lexiprobe.clients import Model
from lexiprobe.common.exchange import AnswerFormat
from support.asking import reply
from support.lab import toml

SWEEP = {
    "repetitions": 2,
    "datasets": {"mine": {"path": "pairs.csv", "language": "en", "scale": [0, 10]}},
    "prompts": {
        "started": {
            "template": "Rate how similar {word1} and {word2} are, from {min} to {max}. Answer with one digit.",
            "examples": [
                {"user": "Rate how similar sofa and couch are, from 0 to 6.", "assistant": "Rating: 6"},
                {"user": "Rate how similar bee and cloud are, from 0 to 6.", "assistant": "Rating: 0"},
            ],
            "reply_start": "Rating: ",
            "scale": [0, 6],
        }
    },
    "experiments": [{"kind": "rating", "datasets": ["mine"], "prompts": ["started"]}],
}


def setting(name):
    return os.environ.get(name) or pytest.skip(f"needs a real server: set {name}")


@pytest.fixture(scope="module")
def llama(shared, tmp_path_factory):
    with llama_server(shared, tmp_path_factory.mktemp("llama") / "log") as url:
        yield url


@contextmanager
def llama_server(shared, log, *flags):
    folder = setting("LEXIPROBE_TEST_LLAMA")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with log.open("w") as output:
        command = [shared / "tools" / "llama-cpu", "serve", folder, str(port), "--threads", "1", *flags]
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not healthy(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def healthy(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def rate(lab, url, **model):
    """Rates four pairs twice, and gives the observations."""
    usual = {"provider": "openai-compatible", "base_url": url, "concurrency": 4}
    usual["params"] = {"temperature": 0.5, "seed": 1} | ({"max_tokens": 8} if model["answer"] == "text" else {})
    lab.write("pairs.csv", "word1,word2,score\ncup,mug,9\ncat,dog,5\ncar,road,3\nnoon,string,0\n")
    lab.write("sweep.toml", toml(SWEEP | {"models": {"m": usual | model}}))
    lab.run()
    assert "m: 0 draws asked" in lab.run()
    return lab.observations()


def assert_rated(ratings, answer):
    assert len(ratings) == (4 if answer == "logprobs" else 8)
    assert "not answered" not in ratings["status"].to_list()
    assert ratings["reply"].str.contains(r"\d").any()
    # In text, a small model need not keep to the scale. In JSON, it may write whitespace until its limit.
    usable = ratings.filter(status="ok")
    assert len(usable) >= {"logprobs": 4, "text": 4}.get(answer, 6)
    assert usable["rating"].is_between(0, 6).all()


@pytest.mark.parametrize(
    ("endpoint", "answer"),
    [
        *(("chat", mode) for mode in ("tool", "json", "text", "logprobs")),
        ("completions", "text"),
        ("completions", "logprobs"),
    ],
)
def test_every_answer_mode_on_a_named_server(lab, endpoint, answer):
    server, model = setting("LEXIPROBE_TEST_SERVER"), setting("LEXIPROBE_TEST_MODEL")
    provider = os.environ.get("LEXIPROBE_TEST_PROVIDER", "vllm")
    assert_rated(rate(lab, server, provider=provider, model=model, endpoint=endpoint, answer=answer), answer)


@pytest.mark.parametrize(
    ("endpoint", "answer"), [("chat", "json"), ("chat", "text"), ("chat", "logprobs"), ("completions", "logprobs")]
)
def test_a_sweep_on_llama_cpp(lab, llama, endpoint, answer):
    assert_rated(rate(lab, llama, model="smol", endpoint=endpoint, answer=answer, draws_per_request=2), answer)


def test_json_without_a_schema_on_llama_cpp(llama):
    params = {"response_format": {"type": "json_object"}, "temperature": 0}
    answer = reply(Model(provider="openai-compatible", model="smol", base_url=llama, params=params))
    assert answer.text.lstrip().startswith("{")


def test_embeddings_from_llama_cpp_rate_pairs_by_their_cosine(lab, shared):
    flags = "--embeddings", "--pooling", "mean", "--parallel", "1"
    with llama_server(shared, lab.folder / "log", *flags) as url:
        ratings = rate(lab, url, model="smol", endpoint="embeddings", answer=None, params={})
        direct = httpx.post(f"{url}/embeddings", json={"input": ["cup", "mug"]}, trust_env=False).json()
    cup, mug = (np.array(one["embedding"]) for one in direct["data"])
    assert ratings["status"].to_list() == ["ok"] * 4
    cosine = cup @ mug / np.linalg.norm(cup) / np.linalg.norm(mug)
    assert ratings.filter(word1="cup")["rating"].item() == pytest.approx(cosine, abs=1e-3)


def test_llama_cpp_continues_a_started_reply(llama):
    model = Model(provider="openai-compatible", model="smol", base_url=llama, params={"temperature": 0})
    answer = reply(
        model, [("user", "What is the capital of France?")], AnswerFormat(4, reply_start="The capital of France is")
    )
    assert answer.text.startswith(" Paris")


@pytest.fixture(scope="module")
def thinker(shared, tmp_path_factory):
    log = tmp_path_factory.mktemp("thinker") / "log"
    with llama_server(shared, log, "--model", setting("LEXIPROBE_TEST_THINKER"), "--parallel", "1") as url:
        yield SimpleNamespace(url=url)


def test_check_fails_a_thinking_model_that_cannot_answer_and_its_cure_works(lab, thinker):
    direct = {"chat_template_kwargs": {"enable_thinking": False}, "temperature": 0}
    models = {
        "first_token": {"answer": "logprobs"},
        "no_room": {"params": {"max_tokens": 8}},
        "cured": {"answer": "logprobs", "params": direct},
        "cured_json": {"answer": "json", "params": direct},
    }
    lab.rating_sweep(thinker, models=models)
    output = lab.lexiprobe("check", "sweep.toml", status=3)
    assert re.findall(r"^(\w+) +\w+ +fails", output, re.MULTILINE) == ["first_token", "no_room"]
    assert re.search("first_token .*first token is '<think>'.*enable_thinking = false", output)
    assert re.search("no_room .*cut off.*Raise params.max_tokens", output)
