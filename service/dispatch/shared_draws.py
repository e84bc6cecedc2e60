"""Counts the draws that a plan asks for more than once, so that the progress total is right from the start."""

import asyncio
from collections.abc import Callable, Mapping

from .model_queue import ModelQueue
from .options import Demands
from .used import IdSet

_REQUESTS_BETWEEN_PAUSES = 64


async def discount_shared_draws(spare_plan: Callable[[], Demands], queues: Mapping[str, ModelQueue]) -> None:
    """Goes through a spare copy of the plan beside the run, in steps so short that no request is held up."""
    for label, demand in (await asyncio.to_thread(spare_plan)).items():
        queue, seen, shared = queues[label], IdSet(), 0
        for number, request in enumerate(demand.requests):
            if request.model == label:
                shared += sum(not seen.add(draw_id) for _, draw_id in queue.pending(request).draw_ids())
            if not number % _REQUESTS_BETWEEN_PAUSES:
                await asyncio.sleep(0)
        queue.expect_shared(shared)
