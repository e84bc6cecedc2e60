"""Further headers, and keys that come from a command."""

import asyncio
import logging

import pytest

from lexiprobe.clients import Fault, check_ready, connect_batches, form_for
from lexiprobe.common.errors import InputError
from lexiprobe.common.exchange import Call
from support.asking import KEY, QUESTION, TASK, connected, deliveries, error, model_at, reply
from support.standin import failure


class Tokens:
    """A command that prints a new token each time, and a server that takes only tokens that have not expired."""

    def __init__(self, vendors, folder):
        self._runs, self.expired = folder / "runs", set()
        self._runs.touch()
        script = f"echo >> '{self._runs}'; echo token-0123456789-$(($(wc -l < '{self._runs}')))"
        self.settings = {"api_key_env": None, "api_key_command": ["sh", "-c", script]}
        vendors.intercept = self._check

    @property
    def made(self):
        return self._runs.read_text().count("\n")

    def _check(self, request):
        token = request.headers.get("Authorization", "")
        if not token.startswith("Bearer token-") or int(token.rpartition("-")[2]) in self.expired:
            return failure(401, f"{token} has expired")
        return None


@pytest.fixture
def tokens(vendors, tmp_path):
    return Tokens(vendors, tmp_path)


def test_a_token_that_expires_is_renewed_once_however_many_requests_wait(vendors, tokens, caplog):
    caplog.set_level(logging.DEBUG, "lexiprobe")
    model = model_at(vendors, "openai", base_url=f"{vendors.origin}/openai/deployments/toy", **tokens.settings)
    call = Call(form_for(model, TASK), QUESTION)
    check_ready(model)
    assert tokens.made == 0

    async def ask():
        async with connected(model) as client:
            await asyncio.gather(*(client.ask(call) for _ in range(10)))
            tokens.expired.add(1)
            await asyncio.gather(*(client.ask(call) for _ in range(10)))

    asyncio.run(ask())
    assert (tokens.made, vendors.draws) == (2, 20)
    assert not any("api-key" in sent.headers for sent in vendors.received)
    assert ("api_key_command" in caplog.text, "token-0123" in caplog.text) == (True, False)


def test_a_token_that_expires_while_a_batch_runs_is_renewed(vendors, tokens):
    model = model_at(vendors, "openai", **tokens.settings)
    calls, vendors.instant = {"a": Call(form_for(model, TASK), QUESTION)}, True

    async def run():
        batches = connect_batches(model)
        ended = await batches.results(await batches.submit("mine", calls), calls.get)
        tokens.expired.add(1)
        outcomes = [name async for name, _ in ended.outcomes]
        await batches.close()
        return outcomes

    assert (asyncio.run(run()), tokens.made) == (["a"], 2)


def test_tokens_that_are_all_refused_stop_the_model_and_are_not_shown(vendors, tokens):
    tokens.expired = range(100)
    caught = error(model_at(vendors, "gemini", **tokens.settings))
    assert (caught.fault, caught.detail, tokens.made) == (Fault.FATAL, "Bearer [key] has expired", 3)
    assert "api_key_command" in caught.cure


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sh -c 'echo Please log in first. >&2; exit 1'", "failed with status 1: Please log in first."),
        (f"""echo '{{"accessToken":"{KEY}"}}'""", "is not a key"),
        ("true", "is not a key"),
    ],
)
def test_a_command_that_gives_no_key_is_named_before_any_request(vendors, command, words):
    caught = error(model_at(vendors, "openai", api_key_env=None, api_key_command=command))
    assert (caught.fault, words in caught.cause, vendors.received) == (Fault.FATAL, True, [])
    assert KEY not in str(caught)


def test_what_is_missing_is_found_without_a_request(vendors, monkeypatch):
    with pytest.raises(InputError, match="`api_key_command` starts with was not found"):
        check_ready(model_at(vendors, "openai", api_key_env=None, api_key_command="no-such-program login"))
    with pytest.raises(InputError, match="TEAM_ID is not set"):
        check_ready(model_at(vendors, "openai", headers_env={"X-Team": "TEAM_ID"}))
    monkeypatch.setenv("TEAM_ID", "one\r\nX-Other: two")
    with pytest.raises(InputError, match="a header cannot carry"):
        check_ready(model_at(vendors, "openai", headers_env={"X-Team": "TEAM_ID"}))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_further_headers_are_sent_and_never_stored(vendors, monkeypatch, provider):
    monkeypatch.setenv("TEAM_ID", "team-0123456789abcdef")
    vendors.answer = lambda _: "You are team-0123456789abcdef"
    [delivery] = deliveries(model_at(vendors, provider, answer="text", headers_env={"X-Team": "TEAM_ID"}))
    assert vendors.received[0].headers["x-team"] == "team-0123456789abcdef"
    assert (delivery.reply.text, b"team-0" in delivery.raw) == ("You are [key]", False)


def test_a_gateways_own_key_header_stands_in_for_the_vendors_key(vendors, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GATEWAY", "Basic 0123456789")
    reply(model_at(vendors, "openai", api_key_env=None, headers_env={"authorization": "GATEWAY"}))
    assert (vendors.received[0].headers["authorization"], KEY in str(vendors.received)) == ("Basic 0123456789", False)
