"""A chat server that costs almost nothing, so that the clients are what is measured. It prints its port.

    python standin.py [PEM_FILE]

With a key and certificate it speaks TLS. The model's name is the latency in milliseconds. Under /reasoning/ and
/logprobs/ the replies are long ones, and under /gaps/ one in fifty has no rating. GET gives the count and time span of
the requests since the last GET.
"""

import asyncio
import json
import math
import random
import re
import ssl
import string
import sys
import time
from typing import cast

import uvloop

REPLY = (
    '{"id":"chatcmpl-%016x","object":"chat.completion","created":%d,"model":"%s","choices":[%s],'
    '"service_tier":null,"system_fingerprint":"fp_standin","usage":{"prompt_tokens":112,"total_tokens":%d,'
    '"completion_tokens":%d,"prompt_tokens_details":null,"completion_tokens_details":null}}'
)
CHOICE = (
    '{"index":%d,"message":{"role":"assistant","content":"%d","refusal":null,"annotations":null},"logprobs":null,'
    '"finish_reason":"stop"}'
)
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
MODEL = re.compile(rb'"model": *"(\d+)"')
DRAWS = re.compile(rb'"n": *(\d+)')

WORDS = ["".join(random.choices(string.ascii_lowercase, k=random.randint(2, 8))) for _ in range(500)]
TOKENS = [*"1234560", *WORDS[:13]]


def with_reasoning() -> str:
    thoughts = " ".join(random.choices(WORDS, k=500))[:2000]
    return CHOICE.replace('"refusal"', f'"reasoning":"{thoughts}","refusal"')


def with_logprobs() -> str:
    chances = [0.6, *(random.uniform(0, 0.08 if token.isdigit() else 0.001) for token in TOKENS[1:])]
    tokens = [*random.sample(TOKENS[:5], 5), *TOKENS[5:]]
    top = [
        {"token": token, "logprob": math.log(chance / 1.1), "bytes": [*token.encode()]}
        for token, chance in zip(tokens, chances, strict=True)
    ]
    return CHOICE.replace('"logprobs":null', f'"logprobs":{json.dumps({"content": [top[0] | {"top_logprobs": top}]})}')


# Made beforehand, so that the server stays cheap.
CHOICES_BY_PATH = {
    b"reasoning": [with_reasoning() for _ in range(1000)],
    b"logprobs": [with_logprobs() for _ in range(1000)],
    b"gaps": [CHOICE] * 49 + [CHOICE.replace('"content":"%d"', '"unsaid":%d,"content":"I cannot say."')],
}

arrivals = {"requests": 0, "first": 0.0, "last": 0.0}


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.received = b""

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, blank_line, body = self.received.partition(b"\r\n\r\n")
        if not blank_line or ((length := LENGTH.search(head)) and len(body) < int(length[1])):
            return
        self.received = b""
        if model := MODEL.search(body):
            choices = CHOICES_BY_PATH.get(head.split(b"/", 2)[1])
            choice = random.choice(choices) if choices else CHOICE
            self.answer(model[1].decode(), int(draws[1]) if (draws := DRAWS.search(body)) else 1, choice)
        else:
            self.send(json.dumps(arrivals))
            arrivals.update(requests=0, first=0)

    def answer(self, model: str, draws: int, choice: str) -> None:
        now = time.time()
        arrivals.update(requests=arrivals["requests"] + 1, first=arrivals["first"] or now, last=now)
        choices = ",".join([choice % (index, random.randrange(7)) for index in range(draws)])
        reply = REPLY % (random.getrandbits(64), now, model, choices, 112 + 2 * draws, 2 * draws)
        asyncio.get_running_loop().call_later(int(model) / 1000, self.send, reply)

    def send(self, body: str) -> None:
        if not self.transport.is_closing():
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            self.transport.write((head + body).encode())


async def serve() -> None:
    tls = None
    if sys.argv[1:]:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sys.argv[1])
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096, ssl=tls)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve())
