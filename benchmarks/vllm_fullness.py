"""How full lexiprobe keeps a real vLLM server, beside vLLM's own benchmark client.

    python benchmarks/vllm_fullness.py URL MODEL TOKENIZER IN_FLIGHT [VLLM_COMMAND ...]

URL is that of an idle server, such as http://127.0.0.1:8000, and IN_FLIGHT its `--max-num-seqs`. The clients take
turns. Each turn asks about new pairs, so that the server's prefix cache helps both alike, and every reply has the same
length. The figures are the server's own, read while the middle three fifths of the requests are answered.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, linear_regression
from typing import NamedTuple

import httpx
from peers import STUDY, TEMPLATE, word
from processes import LEXIPROBE, scratch

REQUESTS_FOR_EACH_PLACE, REPLY_TOKENS = 12, 8

MODEL = """
[models.m]
provider = "vllm"
model = "{model}"
base_url = "{url}/v1"
answer = "text"
concurrency = {in_flight}
params = {{ max_tokens = {tokens}, temperature = 0, ignore_eos = true }}
"""

Pairs = Sequence[tuple[str, str]]


class Reading(NamedTuple):
    """The server's state at one moment."""

    time: float
    running: float
    finished: float


@dataclass
class Server:
    """The server under test, and the command of each client."""

    url: str
    model: str
    tokenizer: str
    in_flight: int
    vllm: Sequence[str]

    def lexiprobe(self, pairs: Pairs, folder: Path) -> list[object]:
        rows = (f"{first},{second},{number % 11}\n" for number, (first, second) in enumerate(pairs))
        (folder / "pairs.csv").write_text("word1,word2,score\n" + "".join(rows))
        sweep = STUDY + MODEL.format(**vars(self), tokens=REPLY_TOKENS)
        (folder / "sweep.toml").write_text(sweep)
        # A reply of a fixed length is cut off, which would otherwise stop the run.
        return [LEXIPROBE, "run", folder / "sweep.toml", "--keep-going"]

    def vllm_bench(self, pairs: Pairs, folder: Path) -> list[object]:
        prompts = (json.dumps({"prompt": TEMPLATE.format(word1=first, word2=second)}) for first, second in pairs)
        (folder / "prompts.jsonl").write_text("\n".join(prompts))
        return [
            *(*self.vllm, "bench", "serve", "--backend", "openai-chat", "--endpoint", "/v1/chat/completions"),
            *("--base-url", self.url, "--model", self.tokenizer, "--served-model-name", self.model),
            *("--dataset-name", "custom", "--dataset-path", folder / "prompts.jsonl", "--skip-chat-template"),
            *("--custom-output-len", REPLY_TOKENS, "--ignore-eos", "--temperature", 0),
            *("--num-prompts", len(pairs), "--max-concurrency", self.in_flight),
        ]

    def read(self, client: httpx.Client) -> Reading:
        page = client.get(f"{self.url}/metrics").text
        running, finished = (
            sum(map(float, re.findall(rf"^vllm:{name}{{.*}} (\S+)$", page, re.MULTILINE)))
            for name in ("num_requests_running", "request_success_total")
        )
        return Reading(time.monotonic(), running, finished)

    def watch(self, command: Sequence[object], requests: int) -> list[Reading]:
        with httpx.Client(trust_env=False) as client:
            readings = [self.read(client)]
            with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    time.sleep(0.25)
                    readings.append(self.read(client))
        assert process.returncode == 0, command
        return [each for each in readings if 0.2 < (each.finished - readings[0].finished) / requests < 0.8]


def main(server: Server) -> None:
    requests = REQUESTS_FOR_EACH_PLACE * server.in_flight
    for turn, client in enumerate([server.lexiprobe, server.vllm_bench]):
        pairs = [(word(2 * i), word(2 * i + 1)) for i in range(turn * requests, (turn + 1) * requests)]
        with scratch() as folder:
            readings = server.watch(client(pairs, folder), requests)
        # Requests finish in waves, so a rate from the first and last readings alone could be a whole wave out.
        rate = linear_regression([each.time for each in readings], [each.finished for each in readings]).slope
        running = fmean(each.running for each in readings)
        print(
            f"{client.__name__:12}{running:6.1f} of {server.in_flight} running, {rate:.2f} requests a second",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    url, model, tokenizer, in_flight, *vllm = sys.argv[1:]
    main(Server(url, model, tokenizer, int(in_flight), vllm or ["vllm"]))
