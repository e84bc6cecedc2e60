"""What a model's tokens cost. An unknown price is None, never zero."""

from typing import Any, NamedTuple

from ....clients import Model
from ....common.exchange import Usage

_PRICE_LISTS = {
    "openai": "openai",
    "anthropic": "anthropic",
    "mistral": "mistral",
    "gemini": "google",
    "cohere": "cohere",
}
_IN_PROCESS = ("transformers", "embeddings")
_BATCH_SHARE = 0.5
# Few enough that no long-context tier applies.
_QUOTED_TOKENS = 1000


class Rates(NamedTuple):
    """Dollars for one token."""

    input: float
    cached: float
    output: float

    def cost(self, input_tokens: float, cached_tokens: float, output_tokens: float) -> float:
        return (input_tokens - cached_tokens) * self.input + cached_tokens * self.cached + output_tokens * self.output

    def of(self, usage: Usage) -> float | None:
        if usage.input is None or usage.output is None:
            return None
        return self.cost(usage.input, usage.cached or 0, usage.output)


FREE = Rates(0, 0, 0)


def rates_of(model: Model) -> Rates | None:
    if model.provider in _IN_PROCESS:
        return FREE
    if price := model.price:
        cached = price.input if price.cached_input is None else price.cached_input
        rates = Rates(price.input / 1e6, cached / 1e6, price.output / 1e6)
    else:
        rates = _list_price(model)
    return Rates(*(rate * _BATCH_SHARE for rate in rates)) if rates and model.batch else rates


def _list_price(model: Model) -> Rates | None:
    seller: dict[str, Any]
    if model.provider in _PRICE_LISTS:
        seller = {"provider_id": _PRICE_LISTS[model.provider]}
    elif isinstance(model.base_url, str) and model.base_url.startswith("https:"):
        seller = {"provider_api_url": model.base_url}
    else:
        return None

    import genai_prices

    def quote(**tokens: Any) -> float:
        price = genai_prices.calc_price(genai_prices.Usage(**tokens), model.model, **seller)
        return float(price.total_price) / _QUOTED_TOKENS

    try:
        return Rates(
            quote(input_tokens=_QUOTED_TOKENS),
            quote(input_tokens=_QUOTED_TOKENS, cache_read_tokens=_QUOTED_TOKENS),
            quote(output_tokens=_QUOTED_TOKENS),
        )
    except LookupError:
        return None
