"""One way to have a pair rated, whether by a language model, by embeddings or from a recorded table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from ...common.errors import InputError
from ...common.exchange import AnswerFormat, Message, Reply, Request
from ...common.status import DrawStatus
from ...gold import RecordedRatings
from ..base import Rater
from ..parsing.answers import ParsedRating, RatingScale, failure, shared_scale
from ..prompts.library import RatingPrompt

Then = Callable[[Sequence[ParsedRating]], Iterable[Request] | None]

RATING_TOKENS = 256


class Judge(ABC):
    """One rater with one prompt."""

    label: str
    prompt_name: str = ""
    """Empty for a rater that reads no prompt."""
    scale: tuple[float, float] | None = None
    repetitions: int = 1
    """How many readings `then` is given, unless a language model is asked for other `draws`."""

    @abstractmethod
    def rate(
        self, word1: str, word2: str, then: Then, stream: str = "", draws: range | None = None
    ) -> Iterable[Request]:
        """The requests to make, which the caller must pass on. `then` is called once, perhaps before this returns."""


def reads_prompts(rater: Rater) -> bool:
    return rater.answer not in ("embedding", "recorded")


def judge(rater: Rater, prompt: RatingPrompt, repetitions: int) -> Judge:
    """Make one for each prompt, or just one where the rater reads none. Raises InputError, so call it up front."""
    if rater.recorded:
        return RecordedJudge(rater.label, rater.recorded)
    if rater.answer == "embedding":
        return EmbeddingJudge(rater.label)
    return PromptedJudge(rater, prompt, repetitions)


class PromptedJudge(Judge):
    def __init__(self, rater: Rater, prompt: RatingPrompt, repetitions: int) -> None:
        if prompt.takes_lists:
            raise InputError(f"prompts.{prompt.name}.template: here it needs {{word1}} and {{word2}}, not {{pairs}}.")
        self.label, self.prompt_name, self.scale = rater.label, prompt.name, prompt.scale
        self._prompt = prompt
        self._points = shared_scale(prompt.scale, prompt.step)
        self._logprobs = rater.answer == "logprobs"
        if self._logprobs:
            _require_single_tokens(rater, prompt, self._points)
        self.repetitions = 1 if self._logprobs else repetitions
        self.task = AnswerFormat(
            1 if self._logprobs else RATING_TOKENS, self._points.schema, True, prompt.dialogue.reply_start
        )

    def rate(
        self, word1: str, word2: str, then: Then, stream: str = "", draws: range | None = None
    ) -> Iterable[Request]:
        if self._logprobs:
            read = self._points.read_logprobs
        elif word1.isalpha() and word2.isalpha():
            read = self._points.read
        else:
            read = partial(self._points.read, words=(word1, word2))
        request = Request(
            self.label,
            self.task,
            self._prompt.messages(word1=word1, word2=word2),
            draws or range(self.repetitions),
            lambda replies: then([read(reply) for reply in replies]),
            stream,
            usable=lambda reply: read(reply).status.usable,
        )
        return (request,)


def _require_single_tokens(rater: Rater, prompt: RatingPrompt, points: RatingScale) -> None:
    if len(points.tokens) < 2:
        raise InputError(f"prompts.{prompt.name}: {rater.label} answers by logprobs, so the scale needs a `step`.")
    try:
        rater.require_single_tokens(list(points.tokens))
    except InputError as error:
        raise InputError(f"prompt {prompt.name!r}: {error}") from None


class RecordedJudge(Judge):
    def __init__(self, label: str, recorded: RecordedRatings) -> None:
        self.label, self.scale, self.repetitions = label, recorded.scale, recorded.repetitions
        self.recorded = recorded

    def rate(
        self, word1: str, word2: str, then: Then, stream: str = "", draws: range | None = None
    ) -> Iterable[Request]:
        return then(self.read(self.recorded.lookup(word1, word2))) or ()

    def read(self, ratings: Sequence[float | None] | None) -> list[ParsedRating]:
        return [self._reading(rating) for rating in ratings or [None] * self.repetitions]

    def _reading(self, rating: float | None) -> ParsedRating:
        if rating is None:
            return ParsedRating(DrawStatus.NOT_ANSWERED)
        if self.scale and not self.scale[0] <= rating <= self.scale[1]:
            return ParsedRating(DrawStatus.OUT_OF_SCALE, raw=str(rating))
        return ParsedRating(DrawStatus.OK, rating)


class EmbeddingJudge(Judge):
    """The cosine of any two texts. Each distinct text is one request, whichever pairs hold it."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._task = AnswerFormat(max_tokens=0)
        self._replies: dict[str, Reply | None] = {}
        self._waiting: dict[str, list[tuple[str, str, Then]]] = {}

    def rate(
        self, word1: str, word2: str, then: Then, stream: str = "", draws: range | None = None
    ) -> Iterable[Request]:
        absent = [text for text in dict.fromkeys((word1, word2)) if text not in self._replies]
        if not absent:
            return then([self._cosine(word1, word2)]) or ()
        unasked = [text for text in absent if text not in self._waiting]
        for text in absent:
            self._waiting.setdefault(text, []).append((word1, word2, then))
        return [
            Request(self.label, self._task, [Message("user", text)], range(1), partial(self._arrived, text))
            for text in unasked
        ]

    def _arrived(self, text: str, replies: Sequence[Reply | None]) -> list[Request]:
        self._replies[text] = replies[0]
        ready = [pair for pair in self._waiting.pop(text) if pair[0] in self._replies and pair[1] in self._replies]
        return [request for word1, word2, then in ready for request in then([self._cosine(word1, word2)]) or ()]

    def _cosine(self, word1: str, word2: str) -> ParsedRating:
        replies = self._replies[word1], self._replies[word2]
        if failed := failure(replies[0]) or failure(replies[1]):
            return failed
        a, b = (np.frombuffer(reply.vector or b"", "<f4").astype(np.float64) for reply in replies if reply)
        lengths = float(np.linalg.norm(a) * np.linalg.norm(b))
        if len(a) != len(b) or not 0 < lengths < np.inf:
            return ParsedRating(DrawStatus.UNPARSEABLE)
        return ParsedRating(DrawStatus.OK, round(float(a @ b) / lengths, 12))
