"""What a reply is charged, and the most that a call can be. The stand-in uses 100 tokens in, 60 cached, and 10 out."""

import pytest
from msgspec.structs import astuple

from lexiprobe.clients import Model, form_for, released_forms
from lexiprobe.common.exchange import AnswerFormat, Call, Message, Usage
from lexiprobe.service.dispatch.limits.prices import FREE, rates_of
from support.asking import TASK, model_at, reply

PRICE = {"input": 1e6, "cached_input": 1e5, "output": 1e7}
STANDARD = 40 + 6 + 100


@pytest.mark.parametrize(("provider", "endpoint"), [("openai", "chat"), ("openai", "responses"), ("gemini", "chat")])
@pytest.mark.parametrize(("tier", "factor"), [(None, 1), ("flex", 0.5), ("priority", 2)])
def test_a_reply_is_charged_at_its_tier(vendors, provider, endpoint, tier, factor):
    params = {"service_tier": tier} if tier else {}
    model = model_at(vendors, provider, endpoint=endpoint, price=PRICE, params=params)
    assert rates_of(model).of(reply(model).usage) == pytest.approx(STANDARD * factor)
    assert rates_of(model).cost(100, 60, 10) == pytest.approx(STANDARD * factor)


@pytest.mark.parametrize(
    ("asked", "charged", "factor"),
    [("flex", "default", 1), ("priority", "default", 1), ("auto", "priority", 2), ("flex", None, 1), ("fast", None, 2)],
)
def test_the_tier_that_a_reply_names_counts_and_not_the_one_asked_for(asked, charged, factor):
    rates = rates_of(Model(provider="openai", model="toy", price=PRICE, params={"service_tier": asked}))
    assert rates.of(Usage(100, 10, 60, tier=charged)) == pytest.approx(STANDARD * factor)


@pytest.mark.parametrize(
    ("settings", "dollars_a_token"),
    [
        ({}, 1.25),
        ({"params": {"cache_control": {"type": "ephemeral", "ttl": "1h"}}}, 2),
        ({"price": PRICE | {"cache_write": 3e6}}, 3),
    ],
)
def test_tokens_written_to_the_providers_cache_cost_more(vendors, settings, dollars_a_token):
    model = model_at(vendors, "anthropic", **{"price": PRICE} | settings)
    assert rates_of(model).of(reply(model).usage) == pytest.approx(30 + 6 + 10 * dollars_a_token + 100)


@pytest.mark.parametrize(
    ("settings", "tier"),
    [({}, "default"), ({}, "flex"), ({}, "priority"), ({"batch": True}, None)],
)
def test_list_prices_are_those_of_genai_prices(settings, tier):
    import genai_prices

    context = {"service_tier": tier} if tier else {"processing": "batch"}
    usage = genai_prices.Usage(input_tokens=3000, cache_read_tokens=500, cache_write_tokens=2000, output_tokens=70)
    theirs = genai_prices.calc_price(usage, "gpt-6-luna", provider_id="openai", price_context=context).total_price
    ours = rates_of(Model(provider="openai", model="gpt-6-luna", **settings))
    assert ours.of(Usage(3000, 70, 500, cache_written=2000, tier=tier)) == pytest.approx(float(theirs))


def test_a_tier_that_the_price_list_lacks_does_not_get_the_standard_price():
    rates = rates_of(Model(provider="gemini", model="gemini-2.5-flash"))
    flex, standard, priority = (rates.of(Usage(100, 10, tier=tier)) for tier in ("flex", "standard", "priority"))
    assert (flex / standard, priority / standard) == pytest.approx((0.5, 2))


@pytest.mark.parametrize(
    ("settings", "prompt", "most"),
    [
        ({"params": {"service_tier": "default"}}, "字" * 28, 100 + 10 * 10),
        ({"params": {"service_tier": "flex"}}, "字" * 28, 100 + 10 * 10),
        ({}, "字" * 28, 2 * (100 + 10 * 10)),
        ({"batch": True}, "字" * 28, (100 + 10 * 10) / 2),
        ({"params": {"service_tier": "default"}}, "a" * 1984, 2000 * 1.25 + 10 * 10),
        ({"params": {"service_tier": "default"}, "endpoint": "responses"}, "字" * 28, 100 + 16 * 10),
    ],
)
def test_the_most_that_a_call_can_cost_allows_for_the_dearest_tier_and_cache_writes(settings, prompt, most):
    settings = settings | {"params": settings.get("params", {}) | {"max_tokens": 10}}
    model = Model(provider="openai", model="toy", price=PRICE, **settings)
    assert rates_of(model).most(Call(form_for(model, AnswerFormat(1)), [Message("user", prompt)])) == pytest.approx(
        most
    )


def test_unknown_is_never_free():
    assert rates_of(Model(provider="openai", model="toy")) is None
    assert rates_of(Model(provider="openai", model="toy", price=PRICE)).of(Usage()) is None
    assert rates_of(Model(provider="transformers", model="toy")) == FREE


@pytest.mark.parametrize(("provider", "name"), [("openai", "service_tier"), ("gemini", "serviceTier")])
def test_the_tier_is_no_part_of_the_question_but_its_released_key_is_known(provider, name):
    plain, flex = Model(provider=provider, model="toy"), Model(provider=provider, model="toy", params={name: "flex"})
    assert astuple(form_for(flex, TASK)) == astuple(form_for(plain, TASK))
    for model in (plain, flex):
        assert {"max_tokens": 2096, name: "flex"} in [
            one.params for one in released_forms(model, form_for(model, TASK))
        ]
    assert (plain.timeout, flex.timeout) == (300, 900)
