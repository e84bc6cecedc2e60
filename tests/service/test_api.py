"""`lexiprobe.service`, as a notebook uses it."""

import asyncio
import json
from typing import Literal

import polars as pl
import pytest
from bs4 import BeautifulSoup
from pydantic import BaseModel, Field

from lexiprobe.service import InputError, Model, Sweep, ask, ask_async, run, run_async
from support.standin import failure, prompt_of


class Concreteness(BaseModel):
    """Say how concrete the word is."""

    sense: str
    rating: Literal[1, 2, 3, 4, 5]
    confidence: float = Field(le=1)


def toy(server, **more):
    return Model(provider="vllm", model="toy", base_url=server.url, **more)


def test_a_built_sweep_runs_inside_a_running_loop_and_gives_frames(lab, server, monkeypatch):
    lab.rating_sweep(server)
    monkeypatch.chdir(lab.folder)
    sweep = Sweep(
        name="built",
        models={"m": toy(server)},
        datasets={"mine": {"path": "pairs.csv", "language": "en", "scale": [0, 10]}},
        experiments=[{"kind": "rating", "datasets": ["mine"], "prompts": ["scale"]}],
    )

    async def cell():
        return run(sweep), await run_async(sweep, offline=True)

    first, second = asyncio.run(cell())
    assert (first.complete, second.complete, len(server.requests)) == (True, True, 20)
    assert first.metrics.filter(metric="coverage", subset="")["value"].to_list() == [1]
    assert first.metrics.equals(second.metrics)
    assert (len(first.ratings), len(first.translations)) == (20, 0)
    assert first.report == lab.folder / "results" / "built" / "report.html"


def test_cancelling_lets_what_is_in_flight_land(lab, server):
    server.latency = 0.3
    path = lab.rating_sweep(server, pairs=100, concurrency=4)

    async def cancel_midway():
        running = asyncio.create_task(run_async(path))
        await asyncio.to_thread(server.wait_for, 5)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asyncio.run(cancel_midway())
    assert "draws have no reply" in run(path, offline=True).missing["m"]
    server.latency = 0
    assert run(path).complete
    assert len(server.requests) == 100


def test_a_misspelt_option_spends_nothing(lab, server):
    with pytest.raises(TypeError, match="budgit"):
        run(lab.rating_sweep(server), budgit=1)
    assert not server.requests


def test_own_prompts_are_answered_in_the_users_own_shape_and_cached(lab, server):
    answers = {
        "apple": {"sense": "fruit", "rating": 5, "confidence": 0.9},
        "idea": {"sense": "thought", "rating": 1, "confidence": 7},
        "{word}": ('{"sense": "br', "length"),
    }
    server.answer = lambda body: answers[prompt_of(body).removeprefix("Rate ")]
    words = pl.DataFrame({"word": list(answers), "frequency": [3, 2, 1]})
    options = {"cache": lab.cache, "repetitions": 2, "system": "Be brief."}
    frame = ask(toy(server), "Rate {word}", words, Concreteness, **options)

    assert frame.drop("reply", "confidence").rows() == [
        ("apple", 3, 0, "ok", "fruit", 5),
        ("apple", 3, 1, "ok", "fruit", 5),
        ("idea", 2, 0, "unparseable", None, None),
        ("idea", 2, 1, "unparseable", None, None),
        ("{word}", 1, 0, "cut off", None, None),
        ("{word}", 1, 1, "cut off", None, None),
    ]
    assert list(server.requests[0]["tools"][0]["function"]["parameters"]["properties"])[:2] == ["sense", "rating"]
    again = asyncio.run(ask_async(toy(server), "Rate {word}", words.to_dicts(), Concreteness, **options))
    assert again.equals(frame)
    assert server.draws == 6


def test_own_prompts_warn_of_missing_replies_and_refuse_mistakes(lab, server):
    server.answer = lambda _: failure(401, "wrong key")
    with pytest.warns(UserWarning, match="wrong key"):
        frame = ask(toy(server), "Define {word}", [{"word": "a"}], cache=lab.cache)
    assert frame["status"].to_list() == ["not answered"]
    with pytest.raises(InputError, match="Did you mean 'word'"):
        ask(toy(server), "Define {wrd}", [{"word": "a"}], cache=lab.cache)
    with pytest.raises(InputError, match="item 1 has no 'word'"):
        ask(toy(server), "Define {word}", [{"word": "a"}, {"word": None}], cache=lab.cache)
    assert len(server.requests) == 1


def test_jupyter_shows_the_findings_and_the_headline_table_as_text(lab, server):
    hostile = "<script>alert(1)</script>"
    results = run(lab.rating_sweep(server, models={hostile: {}}))
    page = BeautifulSoup(results._repr_html_(), "html.parser")
    assert results.findings == json.loads((results.folder / "findings.json").read_text())
    assert [item.text for item in page.ul("li")] == [finding["text"] for finding in results.findings]
    cells = [cell.text for cell in page.table("td")]
    assert hostile in cells
    assert any(cell.startswith(f"{lab.metric('spearman')['value']:.3f} [") for cell in cells)
    assert not page("script")
    assert "incomplete" not in page.text
    assert results.figures
    assert all(figure._repr_svg_().startswith("<svg") for figure in results.figures.values())


def test_jupyter_says_first_that_a_run_is_incomplete(lab, server):
    results = run(lab.rating_sweep(server), offline=True)
    page = BeautifulSoup(results._repr_html_(), "html.parser")
    assert page.p.text == "This run is incomplete."
    assert page.li.text == results.missing["m"]
