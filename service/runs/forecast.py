"""What a run would ask, cost and take, worked out from the cache and, if wanted, a few real requests."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ...cache.claims import span_of_draws
from ...cache.store import Store
from ...clients import Model, draws_per_request
from ...common.exchange import Request
from ...common.hashing import canonical
from ..dispatch.limits.prices import FREE, rates_of
from ..dispatch.options import Demand, DispatchOptions
from ..dispatch.pending import PendingRequest
from ..dispatch.session import dispatch
from ..sweep import Sweep
from .history import runs_of
from .missing import whats_missing
from .planner import Plan

_GUESSED_BYTES_PER_TOKEN = 4
_GUESSED_OUTPUT_TOKENS = {"tool": 20, "json": 10, "text": 10, "logprobs": 1, "embedding": 0}
# A task's room for its answer, where that is a single rating or word.
_USUAL_ROOM = 256


@dataclass
class Forecast:
    """For one model. Draws that several experiments want are counted once."""

    model: Model
    pilot_size: int = 0
    cached: int = 0
    wanted: int = 0
    later: int = 0
    """At most this many more draws depend on replies that are not in yet."""
    calls: int = 0
    repeats_at_zero: int = 0
    seconds_per_call: float = 0
    pilot: list[tuple[int, int, Request]] = field(default_factory=list)
    _bytes: int = 0
    _guessed_output: float = 0
    _seen: set[int] = field(default_factory=set)
    _known_bytes: int = 0
    _known_input: int = 0
    _known_output: int = 0
    _known_guess: float = 0

    def observe(self, order: PendingRequest) -> None:
        start = span_of_draws(order.key, order.request.stream, range(1)).start
        new = {draw for draw in order.request.draws if start + draw not in self._seen}
        self._seen.update(start + draw for draw in new)
        size, guess = _size(order), _guessed_output(order)
        for draw in new & order.answers.keys():
            self.cached += 1
            self._learn(order, draw, size, guess)
        order.wanted = [draw for draw in order.wanted if draw in new]
        if not order.wanted:
            return
        calls = list(order.folded(draws_per_request(self.model)))
        self.wanted += len(order.wanted)
        self.calls += len(calls)
        self._bytes += size * len(calls)
        self._guessed_output += guess * len(order.wanted)
        if order.form.params.get("temperature") == 0:
            self.repeats_at_zero += sum(draw > 0 for draw in order.wanted)
        if self.pilot_size:
            # Keys are hashes, so the highest are a fair sample of the whole sweep.
            request = msgspec.structs.replace(order.request, draws=calls[0], then=lambda _: None)
            keep = heapq.heappush if len(self.pilot) < self.pilot_size else heapq.heappushpop
            keep(self.pilot, (int.from_bytes(order.key), self.calls, request))

    def _learn(self, order: PendingRequest, draw: int, size: int, guess: float) -> None:
        usage = order.answers[draw].reply.usage
        if usage is None:
            self._known_guess += guess if self._known_input else 0
        elif usage.input is not None and usage.output is not None:
            self._known_bytes += size
            self._known_input += usage.input
            self._known_output += usage.output
            self._known_guess += guess

    @property
    def measured(self) -> bool:
        """Whether the tokens come from this model's real replies, and not from a rule of thumb."""
        return bool(self._known_input)

    @property
    def _growth(self) -> float:
        """Later steps are taken to be like the ones that can be seen."""
        return 1 + self.later / self.wanted if self.wanted else 1

    @property
    def requests(self) -> float:
        return self.calls * self._growth

    @property
    def input_tokens(self) -> float:
        per_byte = self._known_input / self._known_bytes if self.measured else 1 / _GUESSED_BYTES_PER_TOKEN
        return self._bytes * per_byte * self._growth

    @property
    def output_tokens(self) -> float:
        correction = self._known_output / self._known_guess if self._known_guess else 1
        return self._guessed_output * correction * self._growth

    @property
    def cost(self) -> float | None:
        rates = rates_of(self.model)
        if not self.wanted or rates == FREE:
            return 0
        return rates.cost(self.input_tokens, 0, self.output_tokens) if rates else None

    @property
    def seconds(self) -> float:
        """By the tightest of the limits that are known; 0 if none is."""
        model, calls = self.model, self.requests
        return max(
            calls * self.seconds_per_call / max(1, min(model.concurrency, calls)),
            60 * calls / (model.requests_per_minute or float("inf")),
            60 * (self.input_tokens + self.output_tokens) / (model.tokens_per_minute or float("inf")),
        )

    def warnings(self) -> Iterator[str]:
        if self.repeats_at_zero:
            yield (
                f"{self.repeats_at_zero:,} draws repeat a question at temperature 0, and will mostly repeat its "
                "answer. Set `repetitions = 1`, or raise the temperature."
            )
        if self.wanted and self.cost is None:
            yield "its price is unknown. Add `price = { input = …, output = … }`, in dollars for a million tokens."
        if self.later:
            yield f"up to {self.later:,} of its draws depend on replies that are not in yet, and are estimated."


def forecast(sweep: Sweep, terms: DispatchOptions, pilot: int) -> tuple[dict[str, Forecast], dict[str, str]]:
    """The forecasts, and what went wrong in the pilot."""
    forecasts, failed = _survey(sweep, terms, pilot), {}
    if pilot:
        demands = {
            label: Demand(
                # A batch could take a day, and its replies are the same.
                one.model.model_copy(update={"batch": False}),
                iter([request for *_, request in one.pilot]),
                sum(len(request.draws) for *_, request in one.pilot),
            )
            for label, one in forecasts.items()
        }
        failed = whats_missing(dispatch(demands, terms), terms)
        forecasts = _survey(sweep, terms, 0)
    with Store(terms.cache, create=False) as store:
        for run in reversed(runs_of(store, terms.account)):
            for label, tally in run.tallies.items():
                if label in forecasts and tally.seconds_per_call:
                    forecasts[label].seconds_per_call = tally.seconds_per_call
    return forecasts, failed


def _survey(sweep: Sweep, terms: DispatchOptions, pilot: int) -> dict[str, Forecast]:
    with TemporaryDirectory() as scratch:
        demands = Plan(sweep, Path(scratch)).demands()
        forecasts = {label: Forecast(demand.model, pilot) for label, demand in demands.items()}
        observed = {label: demand._replace(observe=forecasts[label].observe) for label, demand in demands.items()}
        for label, lane in dispatch(observed, replace(terms, offline=True, watch=lambda _: None)).items():
            if lane.tally.missing:
                forecasts[label].later = max(0, lane.tally.planned - lane.tally.done)
    return forecasts


def _size(order: PendingRequest) -> int:
    schema = order.form.schema
    return len(order.messages.encode()) + (len(canonical(schema.parameters)) if schema else 0)


def _guessed_output(order: PendingRequest) -> float:
    return _GUESSED_OUTPUT_TOKENS[order.form.answer] * max(1, order.request.task.max_tokens / _USUAL_ROOM)
