import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexiprobe.experiments.parsing.pair_lists import listed_pairs

TWO = [("cup", "mug"), ("ice cream", "sorbet")]
AS_OBJECTS = {"pairs": [{"word1": first, "word2": second} for first, second in TWO]}


@pytest.mark.parametrize(
    "text",
    [
        "cup | mug\nice cream | sorbet",
        "cup, mug\r\nice cream, sorbet\r\n",
        "cup\tmug\t3.5\nice cream\tsorbet\t2",
        "cup;mug;3,5\nice cream;sorbet;2,25",
        "Sure, here are two:\n\n1. cup - mug\n2. ice cream - sorbet\n\nI hope that helps, friend",
        "1) cup–mug (3.92)\n2) ice cream—sorbet (score: 2)",
        "- **cup** and **mug**: 3.92\n- **ice cream** and **sorbet**: 1/4",
        '1. "cup" and "mug".\n2. “ice cream” & “sorbet”',
        "* cup / mug\n* ice cream / sorbet",
        "1. cup-mug\n2. ice cream-sorbet",
        "1. cup mug\n2. ice cream ↔ sorbet",
        "Pair 1: cup, mug\nPair 2: ice cream, sorbet",
        "1. cup - mug: both hold tea, or coffee\n2. ice cream - sorbet (cold, sweet)",
        "1. cup, mug - both hold tea\n2. ice cream: sorbet",
        "| # | Word 1 | Word 2 | Score |\n|---|---|---|---|\n| 1 | cup | mug | 3.9 |\n| 2 | ice cream | sorbet | 2 |",
        "```csv\nword1,word2\ncup,mug\nice cream,sorbet\n```",
        "[('cup', 'mug', 3.9), ('ice cream', 'sorbet', 2)]",
        "Two pairs: (cup, mug) and (ice cream, sorbet).",
        "1. (cup, mug)\n2. (ice cream, sorbet) - 3.1",
        "1. Word 1: cup, Word 2: mug\n2. Word 1: ice cream, Word 2: sorbet",
        json.dumps(TWO),
        json.dumps(TWO, indent=2),
        json.dumps({"pairs": TWO}),
        json.dumps(AS_OBJECTS),
        f"```json\n{json.dumps(AS_OBJECTS, indent=2)}\n```",
    ],
)
def test_a_list_is_read_however_it_is_laid_out(text):
    assert listed_pairs(text) == TWO


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("1. t-shirt, top\n2. t-shirt - x-ray", [("t-shirt", "top"), ("t-shirt", "x-ray")]),
        ("Washington, D.C. | U.S.A.", [("Washington, D.C.", "U.S.A.")]),
        ('"Washington, D.C.", "U.S.A."\n"cup", "mug".', [("Washington, D.C.", "U.S.A."), ("cup", "mug")]),
        ('"first word", "second word"\n"a cup of tea" and "drink"', [("a cup of tea", "drink")]),
        ("1、杯子，茶杯\n2、猫、狗", [("杯子", "茶杯"), ("猫", "狗")]),
        ("1. chávena e caneca", [("chávena", "caneca")]),
        ("cup-mug, cat-dog, sea-lake", [("cup", "mug"), ("cat", "dog"), ("sea", "lake")]),
        ("cup, mug\ncup, mug", [("cup", "mug")] * 2),
    ],
)
def test_terms_keep_their_own_punctuation_script_and_repeats(text, pairs):
    assert listed_pairs(text) == pairs


@pytest.mark.parametrize(
    "text",
    [
        "",
        "5",
        "Sorry, no.",
        "Unfortunately, I do not have access to that dataset",
        "I know of that paper (Smith, 1991) but not of its pairs.",
        "1. cup\n2. mug",
        "1. cup, mug, glass, bowl",
        "1. Download the file from the website of its authors, then open it",
    ],
)
def test_prose_and_single_words_are_not_pairs(text):
    assert listed_pairs(text) == []


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(alphabet='ab1 .,:|-()[]"\n\t'))
def test_any_text_gives_pairs_of_words_or_nothing(text):
    assert all(len(pair) == 2 and all(set(term) & set("ab") for term in pair) for pair in listed_pairs(text))
