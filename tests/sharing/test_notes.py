"""A large cache keeps notes that make `cache stats` and `plan` quick. They must never make either wrong."""

import json

import pytest

from lexiprobe.common.exchange import Usage
from support.caches import NOON, entry, make_cache, sql

DAY = 86_400_000


def stats(lab):
    return json.loads(lab.lexiprobe("cache", "stats", "--json"))


def spoil_the_first_reply(lab):
    """Only a command that reads the replies again will notice."""
    [(answer,)] = sql(lab.cache, "SELECT answer FROM replies WHERE id = 1")
    sql(lab.cache, "UPDATE replies SET answer = x'c1' WHERE id = 1")
    return lambda: sql(lab.cache, "UPDATE replies SET answer = ? WHERE id = 1", answer)


def test_stats_reads_only_the_replies_that_its_note_lacks(lab):
    replies = (entry(f"w{n // 100}", draw=n % 100, usage=Usage(7, 2) if n % 100 == 0 else None) for n in range(20_000))
    lab.lexiprobe("cache", "merge", make_cache(lab.folder / "large.sqlite", replies))
    mend = spoil_the_first_reply(lab)
    later = [entry("w0", author="bo", created=NOON + DAY, usage=Usage(5, 1)), entry("w0", model="z", usage=Usage())]
    make_cache(lab.cache, later)

    found = stats(lab)
    assert (found["replies"], found["questions"], found["draws_with_several_replies"]) == (20_002, 201, 1)
    toy, other = found["models"]
    assert (toy["input_tokens"], toy["output_tokens"], toy["authors"]) == (1405, 401, {"ana": 20_000, "bo": 1})
    assert (toy["first_reply"], toy["last_reply"]) == ("2023-11-15", "2023-11-16")
    assert (other["model"], other["replies"], other["input_tokens"]) == ("z", 1, None)

    sql(lab.cache, "DELETE FROM replies WHERE id = 101")
    assert "cache verify" in lab.lexiprobe("cache", "stats", status=3)
    mend()
    assert (stats(lab)["replies"], stats(lab)["models"][0]["input_tokens"]) == (20_001, 1398)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE VIEW notes AS WITH RECURSIVE endless(n) AS (SELECT 1 UNION SELECT n + 1 FROM endless) "
        "SELECT 'x' AS name, n AS replies, n AS last_row, n AS last_digest, n AS content FROM endless",
        "CREATE TABLE notes (my_own_remark TEXT)",
    ],
)
def test_something_else_of_that_name_is_not_read(lab, statement):
    sql(make_cache(lab.cache, [entry("cup")]), statement)
    assert stats(lab)["replies"] == 1


def test_plan_trusts_its_note_only_for_the_very_same_requests_and_replies(lab, server):
    def cached_and_to_ask(label):
        [row] = [
            line.split() for line in lab.lexiprobe("plan", "sweep.toml").splitlines() if line.startswith(f"{label} ")
        ]
        return row[2:4]

    size = {"pairs": 200, "repetitions": 100, "draws_per_request": 100}
    lab.rating_sweep(server, **size)
    lab.run()
    mend = spoil_the_first_reply(lab)
    lab.rating_sweep(server, models={"m": {}, "new": {"model": "other"}}, **size)
    assert (cached_and_to_ask("m"), cached_and_to_ask("new")) == (["20,000", "0"], ["0", "20,000"])
    mend()

    lab.rating_sweep(server, params={"temperature": 0.3}, **size)
    assert cached_and_to_ask("m") == ["0", "20,000"]
    lab.rating_sweep(server, **size)
    lab.write("pairs.csv", (lab.folder / "pairs.csv").read_text().replace("a7,", "changed,"))
    assert cached_and_to_ask("m") == ["19,900", "100"]
    lab.rating_sweep(server, **size)
    sql(lab.cache, "DELETE FROM replies WHERE id = 20000")
    assert cached_and_to_ask("m") == ["19,999", "1"]
