"""How replies are told apart on a connection, against a server that writes its own bytes."""

import asyncio
import gzip
import json
import re
from contextlib import asynccontextmanager, suppress

import pytest
import uvloop

from lexiprobe.clients import CallError, Fault, Model, form_for
from lexiprobe.common.exchange import Call, Message
from support.asking import TASK, connected


def with_length(body, extra=b""):
    return b"HTTP/1.1 200 OK\r\n%bContent-Length: %d\r\n\r\n%b" % (extra, len(body), body)


def in_chunks(body):
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks


def echoing(respond):
    """A server's side of one connection, on which each answer is the question."""

    async def serve(reader, writer):
        while not writer.is_closing():
            length = re.search(rb"Content-Length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            question = json.loads(await reader.readexactly(int(length[1])))["messages"][0]["content"]
            await respond(writer, question, json.dumps({"choices": [{"message": {"content": question}}]}).encode())

    return serve


@asynccontextmanager
async def asking(serve, **settings):
    """Gives a function that asks the server a question, and the list of connections that it has accepted."""
    connections = []

    async def accept(reader, writer):
        connections.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            await serve(reader, writer)
        writer.close()

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    model = Model(provider="vllm", model="toy", base_url=url, answer="text", **settings)
    async with connected(model) as client:

        async def ask(question):
            [delivery] = await client.ask(Call(form_for(model, TASK), [Message("user", question)]))
            return delivery.reply.text

        yield ask, connections
    server.close()


@pytest.mark.parametrize(
    ("response", "hangs_up", "connections_needed"),
    [
        (with_length, False, 1),
        (in_chunks, False, 1),
        (lambda body: b"HTTP/1.1 102 Processing\r\n\r\n" * 2 + with_length(body), False, 1),
        (lambda body: with_length(body, b"Connection: close\r\n"), False, 3),
        (lambda body: with_length(body) + with_length(b"{}"), False, 3),
        (lambda body: b"HTTP/1.0 200 OK\r\n\r\n" + body, True, 3),
    ],
    ids=["length", "chunks", "interim responses", "asks to close", "one response too many", "ends by hanging up"],
)
def test_each_question_gets_its_own_answer_and_only_sound_connections_are_reused(
    response, hangs_up, connections_needed
):
    questions = ["cup", "chávena " * 20_000, "杯"]

    async def respond(writer, _, body):
        writer.write(response(body))
        if hangs_up:
            writer.close()

    async def main():
        async with asking(echoing(respond)) as (ask, connections):
            return [await ask(question) for question in questions], len(connections)

    assert uvloop.run(main()) == (questions, connections_needed)


def test_how_one_response_was_encoded_does_not_carry_over_to_the_next():
    def zipped(body):
        return with_length(gzip.compress(body), b"Content-Encoding: gzip\r\n")

    responses = {f"question {n}": one for n, one in enumerate([zipped, with_length, in_chunks, zipped, in_chunks] * 2)}

    async def respond(writer, question, body):
        writer.write(responses[question](body))

    async def main():
        async with asking(echoing(respond)) as (ask, connections):
            return [await ask(question) for question in responses], len(connections)

    assert uvloop.run(main()) == (list(responses), 1)


@pytest.mark.parametrize("bytes_before_stalling", [0, 10, 50], ids=["nothing", "part of the head", "part of the body"])
@pytest.mark.parametrize("given_up_by", ["timeout", "cancelling"])
def test_a_late_reply_is_never_taken_for_that_of_the_next_question(bytes_before_stalling, given_up_by):
    has_given_up = asyncio.Event()

    async def respond(writer, question, body):
        writer.write(with_length(body)[:bytes_before_stalling])
        if question == "slow":
            await has_given_up.wait()
        writer.write(with_length(body)[bytes_before_stalling:])

    async def main():
        async with asking(echoing(respond), timeout=0.5 if given_up_by == "timeout" else 60) as (ask, _):
            with pytest.raises(CallError if given_up_by == "timeout" else TimeoutError):
                await asyncio.wait_for(ask("slow"), 20 if given_up_by == "timeout" else 0.2)
            has_given_up.set()
            return await ask("next")

    assert uvloop.run(main()) == "next"


def test_a_reply_that_only_trickles_in_times_out_also_after_a_quiet_spell():
    async def respond(writer, question, body):
        for byte in with_length(body):
            writer.write(bytes([byte]))
            if question == "slow":
                await writer.drain()
                await asyncio.sleep(0.05)

    async def main():
        async with asking(echoing(respond), timeout=0.5) as (ask, _):
            assert await ask("quick") == "quick"
            await asyncio.sleep(0.2)
            with pytest.raises(CallError, match="`timeout`"):
                await ask("slow")

    uvloop.run(main())


def test_a_server_that_hangs_up_on_every_connection_at_once_gives_failures_that_are_tried_again():
    async def hang_up(_, writer):
        writer.transport.abort()

    async def main():
        async with asking(hang_up) as (ask, _):
            return await asyncio.gather(*(ask("cup") for _ in range(50)), return_exceptions=True)

    assert {failure.fault for failure in uvloop.run(main())} <= {Fault.TRANSIENT, Fault.UNREACHABLE}
