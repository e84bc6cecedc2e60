"""Finds a prompt by its name, among the sweep's own and the built-in ones, and checks that it fits its use."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast, get_args

from ...common.advice import Setting, either
from ...common.errors import InputError, suggest
from ...common.items import PAIR, WORD, ItemType
from ...common.languages import plain_language_name
from ...common.settings import Relation
from ...common.text import listed
from ...gold import Dataset, find_entry, known_dimension, language_name
from .built_in import ENDING_NAMES, RATING_FILES, file_kind, item_types_suited
from .fields import (
    ITEM_FIELDS,
    LIST_FIELDS,
    RATING_FIELDS,
    TRANSLATION_FIELDS,
    in_braces,
    item_types_shown_by,
    list_field,
)
from .own import OwnPrompt, checked_dialogue, for_yes_or_no, is_for_choices
from .rating_prompt import RatingPrompt
from .settings import PromptSettings
from .templates import Dialogue, show_number
from .wording_files import WordingFiles, prompt_language_tag

OWN_WORDING = "prompts"
"""The folder beside the sweep file for wording in the user's own languages."""

_DEFAULT_PROMPTS = {"pair": "scale", "pair-in-context": "in-context", "sentence-pair": "sentences"}
LANGUAGE_NOTE = "The words that you rate are in {language}."
"""Without it, the Spanish *pie* and the English one are one question. It stays English in a prompt of any language."""
UNKNOWN_NOTE = 'If you do not know a word, give "unknown" as your answer for it, and do not guess.'
"""It stays English too, since replies are read by that word."""


class PromptSummary(NamedTuple):
    """What there is to know of a prompt in one language before it is used."""

    name: str
    language: str | None
    """None for the sweep's own prompts."""
    item_types: tuple[ItemType, ...]
    """The types of item that it can rate. A translation prompt has none."""
    relations: tuple[Relation, ...] = ()
    """The relations that it has a form for."""
    scale: tuple[float, float] | None = None
    step: float = 1
    model_written: bool = False


def needs_language_note(words_language: str, prompt_language: str = "en") -> bool:
    """A model takes the words to be in the prompt's language, or else in English."""
    return words_language.partition("-")[0] not in ("en", prompt_language.partition("-")[0])


def prompt_for(dataset: Dataset) -> str:
    """The name of the prompt for a dataset where the experiment names none."""
    entry = find_entry(dataset.name)
    if entry and entry.prompt and dataset.bibtex == entry.bibtex:  # A user's file may only have the set's name.
        return entry.prompt
    return default_prompt(dataset.item_type, dataset.dimension)


def default_prompt(item_type: ItemType, dimension: str | None) -> str:
    """The name of the usual prompt for such items. It is the dimension's own, if they have one."""
    if dimension and dimension not in get_args(Relation):
        return dimension
    if item_type.name in _DEFAULT_PROMPTS:
        return _DEFAULT_PROMPTS[item_type.name]
    example = {"sentence": "plausibility", "directed-pair": "entailment"}.get(item_type.name, "concreteness")
    raise InputError(
        f"nothing says what these {item_type.plural} are to be rated for.",
        f'Give the dataset a dimension, such as dimension = "{example}", or name the experiment\'s `prompts`.',
    )


class Prompts:
    """All the prompts that one sweep can use. Its own take the place of built-in ones of the same name."""

    def __init__(self, own: Mapping[str, PromptSettings], folder: Path) -> None:
        """`folder` is that of the sweep file. Raises InputError if one of the sweep's own prompts is of no use."""
        self._own = {name: OwnPrompt(name, table, folder) for name, table in own.items()}
        self.files = WordingFiles(folder / OWN_WORDING)

    def columns_in(self, names: Iterable[str]) -> tuple[str, ...]:
        """The headers of the dataset's columns that these prompts show, and with which it is to be loaded."""
        return tuple(dict.fromkeys(header for name in names if name in self._own for header in self._own[name].columns))

    def rating(
        self,
        name: str,
        *,
        item_type: ItemType = PAIR,
        relation: Relation | None = None,
        words_language: str,
        prompt_language: str = "en",
        lists: bool = False,
        name_language: bool = True,
        allow_unknown: bool = False,
        headers: Collection[str] = (),
        by_choice: bool = False,
    ) -> RatingPrompt:
        """That prompt, in the form that suits the items and the relation. Raises InputError if it does not fit them.

        The name of a relation stands for the usual prompt, asking about that relation. `headers` are the dataset's.
        """
        if name in self._own:
            noted = name_language and needs_language_note(words_language)
            prompt = self._own_rating(
                self._own[name], item_type, relation, lists, noted, allow_unknown, headers, by_choice
            )
        elif name in get_args(Relation) and item_type.symmetric:
            usual = self.rating(
                default_prompt(item_type, None),
                item_type=item_type,
                relation=cast(Relation, name),
                words_language=words_language,
                prompt_language=prompt_language,
                lists=lists,
                name_language=name_language,
                allow_unknown=allow_unknown,
            )
            return replace(usual, name=name, dimension=usual.relation)
        else:
            noted = name_language and needs_language_note(words_language, prompt_language_tag(prompt_language))
            prompt = self._built_in_rating(name, item_type, relation, prompt_language, lists, noted, allow_unknown)
        values = {"min": show_number(prompt.scale[0]), "max": show_number(prompt.scale[1])}
        if "language" in prompt.dialogue.fields:  # Loading the names of languages takes time and memory.
            values["language"] = self.language_name(
                words_language, "en" if prompt.has_language_note else prompt_language
            )
        if asked := prompt.relation or relation:
            values["relation"] = asked
        elif "relation" in prompt.dialogue.fields:
            raise InputError(
                f"it holds {{relation}}, but these {item_type.plural} are not rated for a relation.",
                "Write what is to be rated in its place.",
                place=f"prompts.{name}",
            )
        return replace(prompt, values=values)

    def translation(self, name: str, prompt_language: str = "en") -> Dialogue:
        """That prompt, to be filled in with the TRANSLATION_FIELDS."""
        if name in self._own:
            own, built_in = self._own[name], False
            table, place = own.table.with_template(own.question(WORD, lists=False)), own.place
        else:
            tables = self._translations(prompt_language)
            if name not in tables:
                raise InputError(f"no translation prompt is named {name!r}.", suggest(name, [*self._own, *tables]))
            table, place = tables[name], f"{self.files.file('translation', prompt_language)}: {name}"
            built_in = self.files.is_built_in("translation", prompt_language)
        if "word" not in checked_dialogue(table, place).fields:
            raise InputError("a translation prompt needs {word}.", place=f"{place}.template")
        return table.dialogue(TRANSLATION_FIELDS, place, model_written=built_in)

    def summaries(self) -> list[PromptSummary]:
        """Every prompt, once for each language that it is written in."""
        built_in = [*self.built_in_ratings(), *self._translation_summaries()]
        return [*(summary for summary in built_in if summary.name not in self._own), *self._own_summaries()]

    def built_in_ratings(self, *languages: str) -> Iterator[PromptSummary]:
        """The built-in rating prompts in these languages, or else in all. English has every one of them."""
        for kind, layout in RATING_FILES.items():
            for language in languages or self.files.languages(kind):
                file, built_in = self.files.read(kind, language, layout), self.files.is_built_in(kind, language)
                for name, each in file.prompts.items():
                    item_types = tuple(item_types_suited(each, file))
                    yield PromptSummary(name, language, item_types, each.relations, each.scale, each.step, built_in)

    @staticmethod
    def language_name(tag: str, prompt_language: str = "en") -> str:
        """What a prompt in `prompt_language` calls the language with this tag."""
        prompt_language = prompt_language_tag(prompt_language)
        if prompt_language.partition("-")[0] == "en":
            return language_name(tag)
        return plain_language_name("zh-Hans" if tag == "zh" else tag, prompt_language)

    def _own_rating(
        self,
        own: OwnPrompt,
        item_type: ItemType,
        relation: Relation | None,
        lists: bool,
        noted: bool,
        allow_unknown: bool,
        headers: Collection[str],
        by_choice: bool,
    ) -> RatingPrompt:
        table, allow_unknown = own.table, allow_unknown or own.table.allow_unknown
        noted, instructions = noted and bool(table.describe), None
        if table.describe:
            instructions = "\n\n".join([own.instructions, *[LANGUAGE_NOTE] * noted, *[UNKNOWN_NOTE] * allow_unknown])
            ending = self.ending(item_type, lists=lists)
            question = f"{instructions}\n\n{for_yes_or_no(ending) if table.yes_no else ending}"
            dialogue = own.dialogue(question, item_type, headers)
        else:
            dialogue = own.dialogue(
                own.question(item_type, lists=lists), item_type, headers, UNKNOWN_NOTE * allow_unknown
            )
        _require_fit(dialogue, item_type, lists, table.place_of("", own.place))
        return RatingPrompt(
            name=own.name,
            form=own.name + "/unknown" * allow_unknown,
            item_type=item_type,
            language=None,
            relation=relation if "relation" in dialogue.fields else None,
            dimension=own.dimension(item_type),
            scale=(0, 1) if by_choice and is_for_choices(table, dialogue) else table.required_ends(own.place),
            step=table.step,
            dialogue=dialogue,
            values={},
            instructions=instructions,
            has_language_note=noted,
            is_yes_no=table.yes_no,
            allows_unknown=allow_unknown,
        )

    def ending(self, item_type: ItemType, *, lists: bool = False) -> str:
        """The English words with which a built-in prompt shows such items, and says how to reply."""
        kind = file_kind(item_type)
        ending = self.files.read(kind, "en", RATING_FILES[kind]).endings[ENDING_NAMES[item_type]]
        return (ending.many if lists else ending.one).strip()

    def _built_in_rating(
        self,
        name: str,
        item_type: ItemType,
        relation: Relation | None,
        language: str,
        lists: bool,
        noted: bool,
        allow_unknown: bool,
    ) -> RatingPrompt:
        kind, tag = file_kind(item_type), prompt_language_tag(language)
        file = self.files.read(kind, tag, RATING_FILES[kind]) if self.files.find(kind, tag) else None
        instructions = file.prompts.get(name) if file else None
        if not file or not instructions or item_type not in item_types_suited(instructions, file):
            raise self._why_there_is_none(name, item_type, tag)
        asked = relation if relation in instructions.texts else next(iter(instructions.texts))
        ending = file.endings[ENDING_NAMES[item_type]]
        text, is_built_in = instructions.texts[asked].strip(), self.files.is_built_in(kind, tag)
        noted = noted and is_built_in and "{language}" not in text
        text = "\n\n".join([text, *[LANGUAGE_NOTE] * noted, *[UNKNOWN_NOTE] * allow_unknown])
        template = f"{text}\n\n{(ending.many if lists else ending.one).strip()}"
        place = f"{self.files.file(kind, tag)}: prompts.{name}"
        table = PromptSettings(template=template)
        dialogue = table.dialogue(RATING_FIELDS, place, model_written=is_built_in)
        _require_fit(dialogue, item_type, lists, f"{place}.template")
        form = (name, tag, asked, item_type != PAIR and ENDING_NAMES[item_type], lists and "list", noted and "language")
        return RatingPrompt(
            name=name,
            form="/".join(part for part in form if part) + "/unknown" * allow_unknown,
            allows_unknown=allow_unknown,
            item_type=item_type,
            language=tag,
            relation=asked,
            dimension=None
            if asked
            else known_dimension(instructions.dimension or name) or instructions.dimension or name,
            instructions=text,
            has_language_note=noted,
            scale=instructions.required_ends(place),
            step=instructions.step,
            dialogue=dialogue,
            values={},
        )

    def _why_there_is_none(self, name: str, item_type: ItemType, language: str) -> InputError:
        summaries = self.summaries()
        fitting = [summary for summary in summaries if item_type in summary.item_types]
        fitting_names = {summary.name for summary in fitting}
        if languages := [summary.language or "" for summary in fitting if summary.name == name]:
            kind, others = file_kind(item_type), ", ".join(languages)
            cause = f"the prompt {name!r} for {item_type.plural} is not written in {language!r}, only in {others}."
            if self.files.find(kind, language) and not self.files.is_built_in(kind, language):
                cause += f" Your {self.files.file(kind, language).name} takes the place of any built-in file."
            return InputError(cause, self.files.how_to_translate(kind, language), place="prompt_language")
        if suited := [each.plural for summary in summaries if summary.name == name for each in summary.item_types]:
            lost = " It would leave out their context." if item_type.context_columns else ""
            return InputError(
                f"the prompt {name!r} is for {listed(suited)}, but the dataset holds {item_type.plural}.{lost}",
                f"Choose a prompt that fits: {', '.join(sorted(fitting_names))}.",
            )
        return InputError(
            f"no prompt is named {name!r}.", f"{suggest(name, fitting_names)} Or write it, as [prompts.{name}]."
        )

    def _translations(self, language: str) -> dict[str, PromptSettings]:
        return self.files.read("translation", language, dict[str, PromptSettings])

    def _translation_summaries(self) -> Iterator[PromptSummary]:
        for language in self.files.languages("translation"):
            for name in self._translations(language):
                yield PromptSummary(name, language, (), model_written=self.files.is_built_in("translation", language))

    def _own_summaries(self) -> Iterator[PromptSummary]:
        for name, own in self._own.items():
            item_types = tuple(own.item_types)
            yield PromptSummary(name, None, item_types, (), own.table.ends if item_types else None, own.table.step)


def _require_fit(dialogue: Dialogue, item_type: ItemType, lists: bool, place: str) -> None:
    """Raises InputError unless the prompt shows the whole of such an item, and in a list if lists are wanted."""
    held = dialogue.fields & ITEM_FIELDS
    one, many = in_braces(item_type.plain.columns), in_braces([list_field(item_type)])
    if item_type not in item_types_shown_by(held):
        lost = " It would leave out their context." if held == {*item_type.word_columns} else ""
        raise InputError(
            f"it holds {in_braces(sorted(held)) or 'no word'}, but the dataset holds {item_type.plural}.{lost}",
            f"For those it needs {one}" + either(keys=f", or {many} for a list.", flags=". Or give another --item."),
            place=place,
        )
    if lists and not held & LIST_FIELDS:
        raise InputError(
            f"it asks about one item, but {Setting('pairs_per_request')} is above 1.",
            f"For a list, it needs {many} in place of {one}.",
            place=place,
        )
