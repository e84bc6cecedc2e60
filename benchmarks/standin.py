"""A chat server that costs almost nothing, so that the clients are what is measured. It prints its port.

The model's name is the latency in milliseconds. GET gives the count and time span of the requests since the last GET.
"""

import asyncio
import json
import random
import re
import time
from typing import cast

import uvloop

REPLY = (
    '{"id":"chatcmpl-%016x","object":"chat.completion","created":%d,"model":"%s","choices":[{"index":0,"message":'
    '{"role":"assistant","content":"%d","refusal":null,"annotations":null},"logprobs":null,"finish_reason":"stop"}],'
    '"service_tier":null,"system_fingerprint":"fp_standin","usage":{"prompt_tokens":112,"total_tokens":114,'
    '"completion_tokens":2,"prompt_tokens_details":null,"completion_tokens_details":null}}'
)
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
MODEL = re.compile(rb'"model": *"(\d+)"')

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
            self.answer(model[1].decode())
        else:
            self.send(json.dumps(arrivals))
            arrivals.update(requests=0, first=0)

    def answer(self, model: str) -> None:
        now = time.time()
        arrivals.update(requests=arrivals["requests"] + 1, first=arrivals["first"] or now, last=now)
        reply = REPLY % (random.getrandbits(64), now, model, random.randrange(7))
        asyncio.get_running_loop().call_later(int(model) / 1000, self.send, reply)

    def send(self, body: str) -> None:
        if not self.transport.is_closing():
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            self.transport.write((head + body).encode())


async def serve() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve())
