import json
import math
import re
from enum import Enum
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from lexiprobe.common.errors import InputError
from lexiprobe.common.exchange import Reply
from lexiprobe.common.items import PAIR
from lexiprobe.experiments.parsing.answers import RatingScale
from lexiprobe.experiments.parsing.lists import read_list
from lexiprobe.experiments.prompts.fields import show_list
from lexiprobe.experiments.prompts.rating_prompt import list_schema, rating_schema
from lexiprobe.experiments.prompts.schemas import schema_of

SCALE = RatingScale((0, 6), 1)


def outcome(reading):
    return reading.rating if reading.status == "ok" else reading.status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4", 4),
        (" 4.\n", 4),
        ("3.5", 3.5),
        ("3,5", 3.5),
        (".5", 0.5),
        ("４", 4),
        ("٤", 4),
        ("**4**", 4),
        ("- 4", 4),
        ("4/6", 4),
        ("6/6", 6),
        ("**4** / 6", 4),
        ("4 out of 6", 4),
        ("4 (out of 6)", 4),
        ("0 (not at all similar)", 0),
        ("4 - very similar", 4),
        ("4 = much in common", 4),
        ("3 moderately similar", 3),
        ("Rating: 5", 5),
        ("Rating (0-6): 5", 5),
        ("Score=2.5", 2.5),
        ("<rating>2</rating>", 2),
        ('{"score": 2}', 2),
        ('```json\n{"rating": 2, "why": "1 of 3 senses"}\n```', 2),
        ("On a scale of 0 to 6, I'd say 4", 4),
        ("On a scale from 0 (unrelated) to 6 (synonyms), they are a 5.", 5),
        ("On a 0–6 scale: 0", 0),
        ("Between 0 and 6, where 0 is unrelated and 6 is identical, I would give 2.", 2),
        ("On a 7-point scale, I would rate them 3.", 3),
        ("I would rate the similarity of cup and mug as 5 out of 6.", 5),
        ("I'd give it a 4 because both hold drinks.", 4),
        ("4\n\nBoth have 2 wheels.", 4),
        ("5, not a perfect 6.", 5),
        ("They are not synonyms so 3", 3),
        ("They are not the same but a 4", 4),
        ("Word 1: cup\nWord 2: mug\nRating: 5", 5),
        ("1. Both hold drinks.\n2. One has a handle.\nRating: 5", 5),
        ("As GPT-4, I'd say 3.", 3),
        ("Numa escala de 0 a 6, eu diria 4,5.", 4.5),
        ("相似度为4分", 4),
        ("[('cup', 'mug', 5.50)]", 5.5),
        ("('cup','mug',5)", 5),
        ("(“cup”, “mug”, 5.00): I gave 5 since both are vessels.", 5),
        ("7", "out of scale"),
        ("-1", "out of scale"),
        ("Rating: −2", "out of scale"),
        ("9" * 400, "out of scale"),
        ("", "unparseable"),
        ("They are quite similar.", "unparseable"),
        ("NaN", "unparseable"),
        ("3 or 4", "unparseable"),
        ("3-4", "unparseable"),
        ("3 to 4", "unparseable"),
        ("3, 5", "unparseable"),
        ("Between 3 and 4.", "unparseable"),
        ("4, but maybe 5", "unparseable"),
        ("4. Actually 5 fits better.", "unparseable"),
        ("Similarity: 2\nRelatedness: 5", "unparseable"),
        ("4/10", "unparseable"),
        ("4 out of 5", "unparseable"),
        ("4 stars out of 5", "unparseable"),
        ("On a scale of 1 to 10, I'd say 4", "unparseable"),
        ("On a scale of 10, I'd say 4", "unparseable"),
        ("On a 10-point scale, I'd say 4", "unparseable"),
        ("Please give me two words to rate from 0 to 6.", "unparseable"),
        ("6 is the top of the scale, and they are far from it.", "unparseable"),
        ("Both animals have 4 legs.", "unparseable"),
        ("I cannot rate these: see section 3.", "unparseable"),
        ("It is not a 5.", "unparseable"),
        ("At least 4", "unparseable"),
        (">4", "unparseable"),
        ("4+", "unparseable"),
        ("4½", "unparseable"),
        ("3 and a half", "unparseable"),
        ("5%", "unparseable"),
        ("1,000", "unparseable"),
        ("1e3", "unparseable"),
        ("3.5x", "unparseable"),
        ("the 3rd sense", "unparseable"),
        ("('cat', 'rabbit', 1.00) is not an accurate score.", "unparseable"),
        ("('cat', 'rabbit', 1.00) would be harsh. Better: ('cat', 'rabbit', 2.00)", "unparseable"),
    ],
)
def test_text(text, expected):
    assert outcome(SCALE.read(Reply(text))) == expected


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        (("Apollo 11", "formula 1"), "('Apollo 11', 'Formula 1', 2)", 2),
        (("Apollo 11", "formula 1"), "Apollo 11 and Formula 1 are unrelated.", "unparseable"),
        (("4", "four"), "'4' and 'four': 6", 6),
        (("4", "four"), "'4' and 'four': 4.5", 4.5),
        (("4", "four"), "4", 4),
        (("4", "four"), "The pair is 4, four.", "unparseable"),
        (("24/7", "always"), "24/7 and always: 5/6", 5),
    ],
)
def test_numbers_in_the_words_are_not_ratings(words, text, expected):
    assert outcome(SCALE.read(Reply(text), words)) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (None, "not answered"),
        (Reply("4", finish="refused"), "refused"),
        (Reply(finish="rejected", refusal="content filter"), "refused"),
        (Reply("4", finish="length"), "cut off"),
        (Reply("Let me think. At first sight it is 3, although", finish="length"), "cut off"),
        (Reply("1. First consider what the two", finish="length"), "cut off"),
        (Reply("4\n\nBoth are vessels that", finish="length"), 4),
        (Reply("Rating: 4 (very similar), since both are", finish="length"), 4),
        (Reply(arguments='{"rating": 4}'), 4),
        (Reply("I would say 2.", arguments='{"rating": 4}'), 4),
        (Reply(arguments='{"rating": "4"}'), 4),
        (Reply(arguments='{"rating": 9}'), "out of scale"),
        (Reply(arguments='{"rating": true}'), "unparseable"),
        (Reply(arguments='{"rating": null}'), "unparseable"),
        (Reply(arguments='{"rating": [1, 2]}'), "unparseable"),
        (Reply(arguments='{"rating": 1, "rating": 2}'), "unparseable"),
        (Reply(arguments='{"word1": "cup", "confidence": 1}'), "unparseable"),
        (Reply('{"rating": 4' + " " * 300, finish="length"), "cut off"),
        (Reply('{"rating": 4}' + "\n" * 300, finish="length"), 4),
        (Reply('{"rating": ' + "[" * 100_000), "unparseable"),
    ],
)
def test_every_reply_ends_in_a_status(reply, expected):
    assert outcome(SCALE.read(reply)) == expected


def test_logprobs_give_the_expected_value_and_the_mass():
    chances = [("The", 0.5), ("2", 0.1), (" 2", 0.1), ("5", 0.2), ("7", 0.05), ("-", 0.05)]
    reply = Reply("The", finish="length", logprobs=tuple((token, math.log(p)) for token, p in chances))
    assert SCALE.read_logprobs(reply)[:3] == ("ok", pytest.approx(3.5), pytest.approx(0.4))
    assert SCALE.read_logprobs(Reply("The", logprobs=(("The", 0.0),)))[:3] == ("unparseable", None, 0)


@pytest.mark.parametrize(("name", "least"), [("gpt-oss-20b", 4990), ("mixtral-8x7b-instruct", 4965)])
def test_real_replies(shared, name, least):
    texts = json.loads((shared / "data" / "replies" / f"snelder-{name}.json").read_text())
    readings = [(text, RatingScale((0, 10), 0).read(Reply(text))) for text in dict.fromkeys(texts)]
    assert sum(texts.count(text) for text, reading in readings if reading.status == "ok") >= least
    for text, reading in readings:
        if reading.status == "ok":
            assert {float(number) for number in re.findall(r"['’”], ?(\d*\.?\d+)", text)} <= {reading.rating}, text


@pytest.mark.parametrize("unit", ["1 ", "1,", "0 (", "a", " ", "{", "not ", "1.\n", "((", "a, b, 1\n", "0 to "])
def test_huge_replies_are_read_to_the_end(unit):
    """Anything worse than linear time would take hours here."""
    reply = Reply(unit * (100_000 // len(unit)) + " 2 or 3")
    assert SCALE.read(reply).status == "unparseable"
    assert read_list(reply, [("cup", "mug")], SCALE).readings[0].rating is None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text(st.sampled_from('0167.,-/ \n{}[]":()²٣½aeé'), max_size=20))
def test_a_rating_is_always_on_the_scale(text):
    for reading in [SCALE.read(Reply(text)), *read_list(Reply(f"a, e, {text}"), [("a", "e")], SCALE).readings]:
        assert (reading.rating is not None and 0 <= reading.rating <= 6) == (reading.status == "ok")


PAIRS = [("cup", "mug"), ("Apollo 11", "t-shirt"), ("salt, fine", "rock 'n' roll")]


def entries(*rows):
    return json.dumps({"ratings": [dict(zip(("word1", "word2", "rating"), row, strict=True)) for row in rows]})


@pytest.mark.parametrize(
    "text",
    [
        entries((*PAIRS[2], 1), ("CUP ", "Mug", 5), (*PAIRS[1], 2.5)),
        'Here you are:\n"cup", "mug", 5\n"Apollo 11", "t-shirt", 2.5\n"salt, fine", "rock \'n\' roll", 1',
        "1. cup - mug: 5\n2. Apollo 11 - t-shirt: 2,5\n3. salt, fine - rock 'n' roll: 1/6",
        "[('cup', 'mug', 5), ('Apollo 11', 't-shirt', 2.5), ('salt, fine', \"rock 'n' roll\", 1)]",
        "|a|b|rating|\n|-|-|-|\n| cup | mug | 5 |\n| Apollo 11 | t-shirt | 2.5 |\n| salt, fine | rock 'n' roll | 1 |",
        "- **cup** and **mug**: 5 (much alike)\n- Apollo 11,t-shirt,2.5\n- salt, fine\trock ’n’ roll\t1",
    ],
)
def test_lists_are_matched_by_their_words(text):
    readings, swapped, invented = read_list(Reply(text), PAIRS, SCALE)
    assert ([outcome(reading) for reading in readings], any(swapped), invented) == ([5, 2.5, 1], False, 0)


@pytest.mark.parametrize("write", [entries, lambda *rows: "\n".join(", ".join(map(json.dumps, row)) for row in rows)])
def test_missing_swapped_invented_and_contradicted_pairs(write):
    pairs = [("a", "b"), ("c", "d"), ("e", "f"), ("g", "h"), ("i", "j"), ("j", "i")]
    text = write(("b", "a", 1), ("x", "y", 2), ("e", "f", 3), ("e", "f", 4), ("g", "h", 9), ("i", "j", 5))
    readings, swapped, invented = read_list(Reply(text), pairs, SCALE)
    missing = "missing from a list"
    assert [outcome(reading) for reading in readings] == [1, missing, "unparseable", "out of scale", 5, missing]
    assert (swapped, invented) == ([True, False, False, False, False, False], 1)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(arguments=entries(("a", "b", 1), ("c", "d", 2))[:-3], finish="length"), [1, "cut off"]),
        (Reply("a, b, 1\nc, d, 2", finish="length"), [1, "cut off"]),
        (Reply("1\n2"), ["unparseable"] * 2),
        (Reply("a, b, 1 or 2\nc, d, 3"), ["unparseable", 3]),
        (Reply('{"ratings": []}'), ["missing from a list"] * 2),
        (Reply(finish="refused"), ["refused"] * 2),
        (None, ["not answered"] * 2),
    ],
)
def test_lists_that_go_wrong(reply, expected):
    assert [outcome(each) for each in read_list(reply, [("a", "b"), ("c", "d")], SCALE).readings] == expected


def test_released_schemas_and_lists_never_change():
    rating = {"type": "integer", "enum": [1, 2, 3], "description": "From 1 to 3."}
    closed = {"type": "object", "additionalProperties": False}
    one = rating_schema(PAIR, (1, 3), 1)
    assert (one.name, one.description) == ("rate_pair", "Give the rating of the word pair.")
    assert one.parameters == closed | {"properties": {"rating": rating}, "required": ["rating"]}
    many = list_schema(PAIR, (1, 3), 1)
    fields = {"word1": {"type": "string"}, "word2": {"type": "string"}, "rating": rating}
    items = closed | {"properties": fields, "required": ["word1", "word2", "rating"]}
    assert (many.name, many.description) == ("rate_pairs", "Give the rating of each word pair.")
    assert many.parameters == closed | {
        "properties": {"ratings": {"type": "array", "items": items}},
        "required": ["ratings"],
    }
    assert show_list([("chá", 'a "b"'), ("c", "d")], PAIR) == '"chá", "a \\"b\\""\n"c", "d"'
    assert rating_schema(PAIR, (0, 0.3), 0.1).parameters["properties"]["rating"]["enum"] == [0, 0.1, 0.2, 0.3]
    assert "enum" not in rating_schema(PAIR, (0, 20), 0).parameters["properties"]["rating"]


def test_the_schema_of_a_pydantic_model():
    class Sense(Enum):
        LITERAL = "literal"
        FIGURATIVE = "figurative"

    class Inner(BaseModel):
        sense: Sense

    class Answer(BaseModel):
        """Judge the pair."""

        senses: list[Inner]
        sure: bool = Field(alias="isSure", description="Whether you are sure.")
        rating: Literal[0, 0.5, 1]
        weight: float | None = Field(default=None, ge=0)

    schema = schema_of(Answer)
    assert (schema.name, schema.description) == ("Answer", "Judge the pair.")
    assert schema.parameters["required"] == ["senses", "isSure", "rating", "weight"]
    inner = {"sense": {"type": "string", "enum": ["literal", "figurative"]}}
    assert schema.parameters["properties"] == {
        "senses": {
            "type": "array",
            "items": {"type": "object", "properties": inner, "required": ["sense"], "additionalProperties": False},
        },
        "isSure": {"type": "boolean", "description": "Whether you are sure."},
        "rating": {"type": "number", "enum": [0, 0.5, 1]},
        "weight": {"anyOf": [{"type": "number"}, {"type": "null"}]},
    }


def test_models_with_no_portable_schema_are_refused():
    class Open(BaseModel):
        anything: dict[str, int]

    class Tree(BaseModel):
        branches: list["Tree"]

    with pytest.raises(InputError, match=r"Open\.anything"):
        schema_of(Open)
    with pytest.raises(InputError, match="cannot contain itself"):
        schema_of(Tree)
