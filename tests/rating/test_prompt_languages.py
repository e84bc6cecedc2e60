"""The built-in prompts in every language."""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from lexiprobe.common.errors import InputError
from lexiprobe.common.exchange import Reply
from lexiprobe.common.items import PAIR
from lexiprobe.common.settings import Relation
from lexiprobe.experiments.parsing.answers import RatingScale
from lexiprobe.experiments.prompts.library import Prompts, default_prompt
from lexiprobe.gold.catalog.entries import catalog

BUILT_IN = Prompts({}, Path(__file__).parent)
RATING_SUMMARIES = [summary for summary in BUILT_IN.summaries() if summary.item_types]


def forms(summary, language):
    for item_type in summary.item_types:
        for relation in summary.relations or [None]:
            for lists in (False, True):
                options = {"item_type": item_type, "relation": relation, "lists": lists}
                yield BUILT_IN.rating(summary.name, words_language="en", prompt_language=language, **options)


def test_every_catalog_set_has_its_default_prompt_in_english_and_in_its_own_language():
    for entry in catalog().values():
        name = default_prompt(entry.item_type, entry.dimension)
        for language in ("en", entry.language):
            options = {"item_type": entry.item_type, "relation": entry.relation, "prompt_language": language}
            prompt = BUILT_IN.rating(name, words_language=entry.language, **options)
            dimension = "iconicity" if entry.dimension == "signed-iconicity" else entry.dimension
            assert (prompt.relation, prompt.dimension, prompt.model_written) == (entry.relation, dimension, True)


def test_scale_has_both_forms_in_every_catalog_language():
    written = {
        each.language for each in RATING_SUMMARIES if (each.name, each.relations) == ("scale", get_args(Relation))
    }
    assert {entry.language for entry in catalog().values()} <= written
    assert len(written) > 30


def test_every_aligned_language_has_the_round_trips_prompts():
    languages = {entry.language for entry in catalog().values() if entry.parallel_to}
    assert len(languages) >= 15
    for language in languages:
        assert BUILT_IN.rating("anchored", words_language=language, prompt_language=language).model_written
        dialogue = BUILT_IN.translation("translate", language)
        assert (dialogue.fields, dialogue.model_written) == ({"word", "source_language", "target_language"}, True)


def test_a_translated_prompt_has_the_scale_numbers_and_fields_of_the_english_one():
    def outline(prompt):
        return prompt.scale, prompt.dialogue.fields, sorted(re.findall(r"\d+", prompt.dialogue.turns[0][0].content))

    for summary in RATING_SUMMARIES:
        assert [*map(outline, forms(summary, summary.language))] == [*map(outline, forms(summary, "en"))], summary


def test_every_default_prompt_has_points_of_one_digit():
    longer = {each.name for each in RATING_SUMMARIES if {*map(len, RatingScale(each.scale, each.step).tokens)} != {1}}
    assert longer == {"fine", "aoa-years"}


@pytest.mark.parametrize("language", BUILT_IN.files.languages("rating"))
def test_a_reply_that_uses_the_prompts_own_words_is_read(language):
    one, many = (
        BUILT_IN.rating("scale", words_language="en", prompt_language=language, lists=lists) for lists in (False, True)
    )
    label = many.list_question([("a", "b")])[0].content.splitlines()[-3].rpartition('", ')[2]
    question = one.question(("cup", "mug"))[0].content
    legend = "\n".join(question.splitlines()[1:6])
    another = one.question(("cat", "dog"))[0].content.splitlines()[-1]
    replies = [
        question.splitlines()[4],
        f"{label}: 4",
        f"{legend}\n\n{label}: 4",
        f"4\n\n{another}\n2",
        legend,
        question,
    ]
    ratings = [RatingScale((1, 5), 1).read(Reply(text), ("cup", "mug")).rating for text in replies]
    assert ratings == [4, 4, 4, 4, None, None]


@pytest.mark.parametrize(("own_file", "asked_for"), [("de", "de"), ("de", "de-CH"), ("zh-Hant", "zh-Hant")])
def test_a_users_own_file_wins_over_a_built_in_one(tmp_path, own_file, asked_for):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / f"rating.{own_file}.toml").write_text(
        'one_pair = "{word1} {word2}"\nmany_pairs = "{pairs}"\n[prompts.scale]\nscale = [0, 3]\nsimilarity = "Mine."'
    )
    (tmp_path / "prompts" / f"translation.{own_file}.toml").write_text('translate.template = "Mine: {word}"')
    prompts = Prompts({}, tmp_path)
    prompt = prompts.rating("scale", item_type=PAIR, words_language="de", prompt_language=asked_for)
    assert (prompt.question(("a", "b"))[0].content, prompt.model_written) == ("Mine.\n\na b", False)
    dialogue = prompts.translation("translate", asked_for)
    assert (dialogue.messages({"word": "a"})[0].content, dialogue.model_written) == ("Mine: a", False)
    with pytest.raises(InputError, match=f"Your rating.{own_file}.toml takes the place"):
        prompts.rating("anchored", words_language="de", prompt_language=asked_for)


def fingerprint(language):
    """A hash of all that the built-in prompts of a language put into a cache key, the names of languages included."""
    parts = [BUILT_IN.language_name(tag, language) for tag in FINGERPRINTS]
    for summary in BUILT_IN.summaries():
        if summary.language == language and summary.item_types:
            for prompt in forms(summary, language):
                item = tuple(prompt.item_type.columns)
                question = prompt.list_question([item]) if prompt.takes_lists else prompt.question(item)
                parts.append(json.dumps([question, msgspec.to_builtins(prompt.schema)]))
        elif summary.language == language:
            parts.append(BUILT_IN.translation(summary.name, language).sha256)
    return sha256("\n".join(parts).encode()).hexdigest()[:6]


PINNED = """
    ar:1242c8 cy:e32f14 da:ef8f57 de:a698c1 en:f947bc es:636e16 et:2dad72 fi:3bf092 fr:0c7463 gu:210d86 he:496980
    hi:492fc6 hr:5b2b2e it:1726b9 ja:6e1316 mr:f0ea84 nl:b354be pa:068189 pl:a8d63e pt:92e790 ro:86cfda ru:7b2f3d
    sv:53882f sw:1aef9a ta:8eca91 te:a1fd09 th:10ee0c ur:27250d uz:1cee66 vi:2d590b yue:8de2d8 zh:6a1031
"""
FINGERPRINTS = dict(pair.split(":") for pair in PINNED.split())


def test_no_built_in_prompt_changes_unnoticed():
    """A changed prompt makes users buy their replies again. Update a hash only when you have added a prompt."""
    assert {language: fingerprint(language) for language in BUILT_IN.files.languages("rating")} == FINGERPRINTS


def test_english_has_every_built_in_rating_prompt():
    def asked(summaries):
        return {
            (one.name, item, relation)
            for one in summaries
            for item in one.item_types
            for relation in one.relations or [""]
        }

    assert asked(BUILT_IN.built_in_ratings("en")) == asked(RATING_SUMMARIES)
