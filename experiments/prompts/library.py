"""The sweep's own prompts, and the built-in ones that `wording/` holds."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from langcodes import Language
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from ...common.errors import InputError, suggest
from ...common.exchange import Message
from ...common.hashing import canonical, digest
from ...common.settings import Relation, Scale, Settings
from ...gold import language_name, language_tag, read_text
from .templates import Dialogue, Template, show_number

T = TypeVar("T")

RATING_FIELDS = frozenset({"word1", "word2", "pairs", "min", "max", "language", "relation"})
TRANSLATION_FIELDS = frozenset({"word", "source_language", "target_language"})
MAX_POINTS = 1000
"""The most values that every provider takes in a schema's enum."""

_BUILT_IN = Path(__file__).with_name("wording")


class Scaled(Settings):
    scale: Scale | None = None
    """The lowest and the highest rating. A rating prompt needs it."""
    step: FiniteFloat = Field(default=1, ge=0)
    """Between the points that a schema offers; 0 for any number. A text answer may lie between steps."""

    @model_validator(mode="after")
    def _steps_fill_the_scale(self) -> Self:
        if self.scale and self.step:
            steps = (self.scale[1] - self.scale[0]) / self.step
            if steps >= MAX_POINTS:
                raise ValueError(f"the scale has over {MAX_POINTS} points. Set a larger `step`, or 0 for any number")
            if abs(steps - round(steps)) > 1e-9 or round(steps) == 0:
                raise ValueError(
                    f"steps of {self.step:g} do not end at {self.scale[1]:g}. Set `step`, 0 for any number"
                )
        return self


class Example(Settings):
    """An earlier turn of the conversation."""

    user: str = Field(min_length=1)
    assistant: str = Field(min_length=1)


class PromptSettings(Scaled):
    """A `[prompts.NAME]` table."""

    template: str
    """The question. It rates {word1} and {word2} or a list of {pairs}, or it translates a {word}."""
    system: str = ""
    examples: list[Example] = Field(default_factory=list)
    reply_start: str = ""
    """Text that the model continues, in `text` and `logprobs` answers."""


class _Instructions(Scaled):
    """A built-in rating prompt: a form for each relation, or a single one."""

    similarity: str | None = None
    relatedness: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.scale or not (self.similarity or self.relatedness):
            raise ValueError("a prompt needs a `scale`, and a text for `similarity`, `relatedness` or both")
        return self


class _RatingWording(Settings):
    one_pair: str
    many_pairs: str
    prompts: dict[str, _Instructions]


@dataclass(frozen=True)
class RatingPrompt:
    """A prompt made ready for one dataset's relation and language."""

    name: str
    language: str | None
    """That of its wording. Unknown for the sweep's own prompts."""
    relation: Relation | None
    """What it asks about. Unknown for the sweep's own prompts, unless they hold {relation}."""
    scale: tuple[float, float]
    step: float
    dialogue: Dialogue
    values: Mapping[str, str]

    @property
    def takes_lists(self) -> bool:
        return "pairs" in self.dialogue.fields

    @property
    def form(self) -> str:
        """Its name, with what tells a built-in prompt's forms apart: `scale/en/similarity`."""
        if self.language is None:
            return self.name
        return f"{self.name}/{self.language}/{self.relation}{'/list' * self.takes_lists}"

    @property
    def sha256(self) -> str:
        return digest(self.dialogue.sha256, canonical([self.scale, self.step])).hex()

    def messages(self, **words: str) -> list[Message]:
        """Give `word1` and `word2`, or `pairs`."""
        return self.dialogue.messages({**self.values, **words})


class Prompts:
    def __init__(self, own: Mapping[str, PromptSettings], folder: Path) -> None:
        self._own = {name: (table, _dialogue(table, f"prompts.{name}")) for name, table in own.items()}
        self._folder = folder / "prompts"
        self._files: dict[tuple[str, str], Any] = {}

    def rating(
        self, name: str, *, relation: Relation, words_language: str, prompt_language: str = "en", lists: bool = False
    ) -> RatingPrompt:
        """The sweep's own prompt of that name, or else the built-in one in the form that suits the relation."""
        if name in self._own:
            prompt = self._own_rating(name, relation, lists)
        else:
            prompt = self._built_in_rating(name, relation, prompt_language, lists)
        values = {
            "min": show_number(prompt.scale[0]),
            "max": show_number(prompt.scale[1]),
            "relation": prompt.relation or relation,
            "language": self.language_name(words_language, prompt_language),
        }
        return replace(prompt, values=values)

    def translation(self, name: str, prompt_language: str = "en") -> Dialogue:
        """To be filled with TRANSLATION_FIELDS."""
        if name in self._own:
            dialogue = self._own[name][1]
        else:
            tables = self.built_in_translations(prompt_language)
            if name not in tables:
                raise InputError(f"no translation prompt is named {name!r}. {suggest(name, [*self._own, *tables])}")
            dialogue = _dialogue(tables[name], f"{self.file('translation', prompt_language)}: {name}")
        if "word" not in dialogue.fields:
            raise InputError(f"prompts.{name}.template: a translation prompt needs {{word}}.")
        return dialogue

    def built_in_forms(self, prompt_language: str) -> dict[str, list[Relation]]:
        """The built-in rating prompts in that language, and the relations that each has a form for."""
        prompts = self.wording("rating", prompt_language, _RatingWording).prompts
        return {name: list(_forms(table)) for name, table in prompts.items()}

    def built_in_translations(self, prompt_language: str) -> dict[str, PromptSettings]:
        return self.wording("translation", prompt_language, dict[str, PromptSettings])

    @property
    def own_names(self) -> list[str]:
        return list(self._own)

    def translates(self, name: str, prompt_language: str) -> bool:
        if name in self._own:
            return "word" in self._own[name][1].fields
        written = _tag(prompt_language).partition("-")[0] in self.languages("translation")
        return name in self.built_in_translations(prompt_language if written else "en")

    def languages(self, kind: str) -> list[str]:
        return sorted(self._find(kind))

    def file(self, kind: str, language: str) -> Path:
        """`prompts/KIND.LANGUAGE.toml` beside the sweep file, or else the built-in one; `pt` stands in for `pt-BR`."""
        found, tag = self._find(kind), _tag(language)
        if file := found.get(tag) or found.get(tag.partition("-")[0]):
            return file
        raise InputError(
            f"prompt_language: there are no {kind} prompts in {language!r}, only in {', '.join(sorted(found))}. "
            f"To add them, translate {_BUILT_IN / f'{kind}.en.toml'} into {self._folder / f'{kind}.{tag}.toml'}."
        )

    def wording(self, kind: str, language: str, shape: type[T]) -> T:
        """That file, checked against a type."""
        if (kind, language) not in self._files:
            file = self.file(kind, language)
            try:
                tables = tomllib.loads(read_text(file))
                self._files[kind, language] = TypeAdapter(shape).validate_python(tables)
            except tomllib.TOMLDecodeError as error:
                raise InputError(f"{file} is not valid TOML: {error}.") from None
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, first["loc"])) or "top level"
                raise InputError(f"{file}: {place}: {first['msg'].removeprefix('Value error, ')}") from None
        return self._files[kind, language]

    @staticmethod
    def language_name(tag: str, prompt_language: str = "en") -> str:
        prompt_language = _tag(prompt_language)
        if prompt_language.partition("-")[0] == "en":
            return language_name(tag)
        return Language.get("zh-Hans" if tag == "zh" else tag).display_name(prompt_language)

    def _find(self, kind: str) -> dict[str, Path]:
        every = [*_BUILT_IN.iterdir(), *self._folder.glob("*.toml")]
        return {file.name[len(kind) + 1 : -len(".toml")]: file for file in every if file.name.startswith(f"{kind}.")}

    def _own_rating(self, name: str, relation: Relation, lists: bool) -> RatingPrompt:
        table, dialogue = self._own[name]
        if not table.scale or "word" in dialogue.fields:
            raise InputError(f"prompts.{name} is a translation prompt. A rating prompt holds {{word1}} and {{word2}}.")
        if lists and "pairs" not in dialogue.fields:
            raise InputError(
                f"prompts.{name}.template: with `pairs_per_request` above 1, "
                "it needs {pairs} in place of {word1} and {word2}."
            )
        asked = relation if "relation" in dialogue.fields else None
        return RatingPrompt(name, None, asked, table.scale, table.step, dialogue, {})

    def _built_in_rating(self, name: str, relation: Relation, language: str, lists: bool) -> RatingPrompt:
        wording = self.wording("rating", language, _RatingWording)
        if name not in wording.prompts:
            raise InputError(f"no prompt is named {name!r}. {suggest(name, [*self._own, *wording.prompts])}")
        table = wording.prompts[name]
        forms = _forms(table)
        asked = relation if relation in forms else next(iter(forms))
        template = f"{forms[asked].strip()}\n\n{(wording.many_pairs if lists else wording.one_pair).strip()}"
        where = f"{self.file('rating', language)}: prompts.{name}"
        dialogue = _dialogue(PromptSettings(template=template, scale=table.scale, step=table.step), where)
        assert table.scale
        return RatingPrompt(name, _tag(language), asked, table.scale, table.step, dialogue, {})


def _tag(language: str) -> str:
    try:
        return language_tag(language)
    except ValueError as error:
        raise InputError(f"prompt_language: {error}") from None


def _forms(table: _Instructions) -> dict[Relation, str]:
    texts: dict[Relation, str | None] = {"similarity": table.similarity, "relatedness": table.relatedness}
    return {relation: text for relation, text in texts.items() if text}


def _dialogue(table: PromptSettings, where: str) -> Dialogue:
    question = Template(table.template, RATING_FIELDS | TRANSLATION_FIELDS, f"{where}.template")
    allowed = _fields_of_its_kind(question.fields, table, where)
    turns = [(Message("system", table.system), "system")] if table.system else []
    for number, example in enumerate(table.examples, 1):
        turns.append((Message("user", example.user), f"examples.{number}.user"))
        turns.append((Message("assistant", example.assistant), f"examples.{number}.assistant"))
    turns.append((Message("user", table.template), "template"))
    templates = [(turn, Template(turn.content, allowed, f"{where}.{key}")) for turn, key in turns]
    return Dialogue(templates, table.reply_start)


def _fields_of_its_kind(fields: Collection[str], table: PromptSettings, where: str) -> frozenset[str]:
    if "word" in fields and "word1" not in fields and "word2" not in fields:
        return TRANSLATION_FIELDS
    if "pairs" not in fields and not ("word1" in fields and "word2" in fields):
        raise InputError(
            f"{where}.template: it needs {{word1}} and {{word2}}, or {{pairs}}, or a {{word}} to translate."
        )
    if not table.scale:
        raise InputError(f"{where}: a rating prompt needs a `scale`, such as [0, 6].")
    return RATING_FIELDS - ({"word1", "word2"} if "pairs" in fields else {"pairs"})
