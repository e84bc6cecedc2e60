import asyncio
import itertools

from lexiprobe.service.sync.shared_cache import SharedCache
from support.lab import Lab
from support.service import entries_in, entry, fill, hold_replies, wait_until


def test_what_one_person_buys_is_free_to_the_next(lab, service, server, tmp_path):
    ratings = itertools.cycle([1, 5, 2, 6, 0, 3, 4])
    server.answer = lambda _: next(ratings)
    url = service.serve().url
    lab.rating_sweep(server, pairs=10, repetitions=2)
    assert "0 replies found there, 20 contributed" in lab.run("--remote", url)

    other = Lab(tmp_path / "other")
    other.rating_sweep(server, pairs=15, repetitions=3)
    output = other.run("--remote", url)

    assert "20 replies found there, 25 contributed" in output and "contributed. To" not in output
    assert server.draws == 45
    assert entries_in(lab.cache) < entries_in(other.cache) == entries_in(service.cache)


def test_a_run_outlives_the_service_and_push_makes_up_for_it(lab, service, server, make_relay):
    relay = make_relay(service.serve())
    lab.rating_sweep(server, pairs=300, concurrency=4)
    hold_replies(server, until=lambda: server.draws < 100 or not relay.allowance)
    run = lab.start("run", "sweep.toml", "--remote", relay.url)
    wait_until(lambda: service.gauge("lexiprobe_cache_replies"))
    relay.allowance = 0
    output = lab.finish(run)

    assert server.draws == len(entries_in(lab.cache)) == 300
    assert len(entries_in(service.cache)) < 300
    assert f"were not contributed. To send them: lexiprobe cache push {relay.url} --cache {lab.cache}" in output
    lab.lexiprobe("cache", "push", service.url)
    assert entries_in(service.cache) == entries_in(lab.cache)


def test_a_service_that_never_answers_is_waited_for_once(lab, service, server, make_relay):
    relay = make_relay(service)
    relay.silent = True
    lab.rating_sweep(server, pairs=600)
    output = lab.run("--remote", relay.url)

    assert server.draws == 600
    assert relay.connections == 2, "one lookup of the three, and one contribution"
    assert "did not answer within 3 s" in output
    assert "600 questions were not looked up" in output and "600 replies were not contributed" in output


def test_a_slow_service_is_asked_while_it_has_replies_and_left_alone_when_it_has_none(lab, service, make_relay):
    fill(service.cache, [entry(0)])
    relay = make_relay(service.serve())
    relay.delay = 0.3
    remote = SharedCache(relay.url)

    async def fetch(*numbers):
        found = [len(await remote.fetch([entry(number).key])) for number in numbers]
        await remote.close()
        return found

    assert asyncio.run(fetch(*[0] * 5, *range(1, 50), 0)) == [1] * 5 + [0] * 50
    assert "too slow" in "".join(remote.remarks(lab.cache))


def test_a_wrong_token_stops_a_run_before_it_buys_and_a_read_only_one_does_not(lab, service, server, become):
    url = service.configure({"rui": {"read_only": True}}).serve().url
    lab.rating_sweep(server, pairs=5, models={"m": {}, "n": {"model": "other"}})

    become("eve")
    assert "does not know the token" in lab.run("--remote", url, status=2)
    assert not server.requests
    become("rui")
    output = lab.run("--remote", url)
    assert "read-only" in output and "10 replies were not contributed" in output
    assert entries_in(service.cache) == set()
