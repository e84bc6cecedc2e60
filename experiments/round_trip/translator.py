"""One way to have a word translated, in every answer mode."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from ...common.exchange import AnswerFormat, Message, Reply, Request
from ...common.status import DrawStatus
from ..parsing.answers import decoded, failure, said
from ..parsing.spelling import Spelling
from ..parsing.translation_text import Problem, answer_lines, find_translation
from ..prompts.library import Prompts
from ..prompts.schemas import schema_of
from ..prompts.templates import Dialogue

TRANSLATION_TOKENS = 256


class _Answer(BaseModel):
    """Give the translation of the word."""

    translation: str = Field(description="One translation, with no comment.")


class Translation(NamedTuple):
    status: DrawStatus
    word: str | None = None
    """Normalised. None unless the status is ok."""
    problem: Problem | None = None
    """Why it is unparseable."""
    reply: str | None = None


class Direction:
    """A translation prompt made ready for two languages."""

    def __init__(
        self, dialogue: Dialogue, source: str, target: str, prompt_language: str, examples: Mapping[str, Sequence[str]]
    ) -> None:
        self.source, self.target = source, target
        self._dialogue = dialogue
        self.spelling = Spelling(target)
        self._names = {
            "source_language": Prompts.language_name(source, prompt_language),
            "target_language": Prompts.language_name(target, prompt_language),
        }
        self._examples = [
            turn
            for word, answer in zip(examples.get(source, ()), examples.get(target, ()), strict=True)
            for turn in (self._filled(word)[-1], Message("assistant", dialogue.reply_start + answer))
        ]
        self.task = AnswerFormat(
            TRANSLATION_TOKENS, schema_of(_Answer, "translate_word"), reply_start=dialogue.reply_start
        )
        self._read_remembered = lru_cache(64)(self._read_text)

    def translate(
        self, model: str, word: str, draws: range, then: Callable[[Sequence[Translation]], Iterable[Request]]
    ) -> Request:
        *earlier, question = self._filled(word)
        return Request(
            model,
            self.task,
            [*earlier, *self._examples, question],
            draws,
            lambda replies: then([self.read(word, reply) for reply in replies]),
            usable=lambda reply: self.read(word, reply).status.usable,
        )

    def read(self, word: str, reply: Reply | None) -> Translation:
        if failed := failure(reply):
            return Translation(failed.status, reply=failed.raw)
        assert reply is not None
        return self._read_remembered(word, said(reply), reply.finish == "length")

    def _filled(self, word: str) -> list[Message]:
        return self._dialogue.messages({**self._names, "word": word})

    def _read_text(self, word: str, raw: str, cut_off: bool) -> Translation:
        if "{" in raw:
            answer = decoded(raw)
            text = answer.get("translation") if isinstance(answer, dict) else None
        else:
            # A model that was stopped on a later line had finished its answer.
            text = None if cut_off and not answer_lines(raw)[1:] else raw
        if not isinstance(text, str):
            return (
                Translation(DrawStatus.CUT_OFF, reply=raw)
                if cut_off
                else Translation(DrawStatus.UNPARSEABLE, None, "no word", raw)
            )
        found = find_translation(text, word, self.spelling, self._names["target_language"])
        return Translation(DrawStatus.OK if found.word else DrawStatus.UNPARSEABLE, *found, raw)
