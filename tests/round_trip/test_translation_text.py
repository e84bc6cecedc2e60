import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexiprobe.experiments.parsing.spelling import Spelling
from lexiprobe.experiments.parsing.translation_text import find_translation

NAMES = {"es": "Spanish", "zh": "Simplified Chinese", "en": "English"}


def found(answer, language, asked="dog"):
    return find_translation(answer, asked, Spelling(language), NAMES.get(language, "Klingon"))


@pytest.mark.parametrize(
    ("language", "answer", "word"),
    [
        ("zh", "「狗」", "狗"),
        ("zh", "[猫]", "猫"),
        ("zh", "【狗】。", "狗"),
        ("zh", "貓", "猫"),
        ("zh", "貓/猫", "猫"),
        ("zh", "狗 (gǒu)", "狗"),
        ("zh", "狗（gǒu）", "狗"),
        ("zh", "狗 gǒu", "狗"),
        ("zh", "狗 - gǒu", "狗"),
        ("zh", "gǒu (狗)", "狗"),
        ("zh", "狗\ngǒu", "狗"),
        ("zh", "翻译：狗", "狗"),
        ("zh", "“dog”的翻译是“狗”。", "狗"),
        ("zh", 'The word "dog" in Simplified Chinese is **狗** (gǒu).', "狗"),
        ("zh", "T恤", "t恤"),
        ("zh", "或许", "或许"),
        ("zh", "不可或缺", "不可或缺"),
        ("zh", "dog", "dog"),
        ("zh-CN", "貓", "猫"),
        ("yue", "貓", "貓"),
        ("zh-Hant", "貓", "貓"),
        ("ja", "時間 (じかん)", "時間"),
        ("en", "Hound.", "hound"),
        ("en", "Ｈｏｕｎｄ", "hound"),
        ("en", "Answer", "answer"),
        ("en", "Translation: translation", "translation"),
        ("en", "'lock-up'", "lock-up"),
        ("es", "Dog.", "dog"),
        ("es", "Spanish: dog", "dog"),
        ("es", "Translation: perro", "perro"),
        ("es", "**Translation:** perro", "perro"),
        ("es", "Traducción:\n\n¡Perro!", "perro"),
        ("es", "dog: perro", "perro"),
        ("es", "dog → perro", "perro"),
        ("es", "perro = dog", "perro"),
        ("es", "1. perro", "perro"),
        ("es", "```\nperro\n```", "perro"),
        ("es", 'Sure! The translation of "dog" is "perro".', "perro"),
        ("es", "The Spanish word for dog is perro.", "perro"),
        ("es", "'Dog' means 'perro' in Spanish.", "perro"),
        ("es", 'perro (masculine, "dog")', "perro"),
        ("es", "perro\n\nThis is the usual word.", "perro"),
        ("es", "perro\nEnglish: cat\nSpanish: gato", "perro"),
        ("es", "echar de menos.", "echar de menos"),
        ("es", "an\u0303o", "año"),
        ("fr", "« aujourd’hui »", "aujourd'hui"),
        ("it", "un po'", "un po'"),
        ("de", "Die Straße.", "Die Straße"),
        ("tr", "IŞIK", "ışık"),
        ("tr", "İnek", "inek"),
        ("ar", "\u200fكَلْبٌ.", "كلب"),
        ("he", "כֶּלֶב (kelev)", "כלב"),
        ("he", "אינץ׳", "אינץ'"),
        ("ru", "Соба\u0301ка", "собака"),
        ("hi", "कुत्ता।", "कुत्ता"),
        ("th", "น้ำ", "น้ำ"),
        ("th", "คำแปล: หมา", "หมา"),
        ("fi", "Käännös: koira", "koira"),
        ("es", "lo siento", "lo siento"),
    ],
)
def test_the_word_is_found_and_normalised(language, answer, word):
    assert found(answer, language) == (word, None)


@pytest.mark.parametrize(
    ("language", "answer", "problem"),
    [
        ("es", "perro, can", "several alternatives"),
        ("es", "perro/perra", "several alternatives"),
        ("es", "perro o can", "several alternatives"),
        ("es", '"perro" or "can"', "several alternatives"),
        ("es", 'It could be "perro" or "can".', "several alternatives"),
        ("es", "dog, perro", "several alternatives"),
        ("es", "dog (perro)", "several alternatives"),
        ("es", "1. perro\n2. can", "several alternatives"),
        ("es", "perro\ncan", "several alternatives"),
        ("es", "perro: un animal", "several alternatives"),
        ("zh", "狗、犬", "several alternatives"),
        ("zh", "狗；犬", "several alternatives"),
        ("zh", "狗或犬", "several alternatives"),
        ("zh", "狗 犬", "several alternatives"),
        ("zh", "狗 (gǒu) or 犬 (quǎn)", "several alternatives"),
        ("ar", "كلب، جرو", "several alternatives"),
        ("es", "A dog is an animal that barks.", "a sentence"),
        ("es", 'What about "dog" then', "a sentence"),
        ("zh", "这个词在中文里有很多不同的意思", "a sentence"),
        ("es", "I don’t know.", "a sentence"),
        ("es", 'I cannot translate that. Did you mean "dogs"?', "a sentence"),
        ("es", "No puedo traducirla.", "a sentence"),
        ("ru", "Не могу перевести.", "a sentence"),
        ("zh", "无法翻译。", "a sentence"),
        ("fi", "koira tai hurtta", "several alternatives"),
        ("ja", "犬またはイヌ", "several alternatives"),
        ("es", "", "no word"),
        ("es", "Translation:", "no word"),
        ("es", "...", "no word"),
    ],
)
def test_what_would_be_a_guess_is_flagged(language, answer, problem):
    assert found(answer, language) == (None, problem)


@pytest.mark.parametrize(
    ("language", "one", "other", "same"),
    [
        ("de", "STRASSE", "Straße", True),
        ("de", "schon", "schön", False),
        ("es", "ano", "año", False),
        ("tr", "ILIK", "ılık", True),
        ("tr", "ILIK", "ilik", False),
        ("en", "ILK", "ilk", True),
        ("el", "ΟΔΟΣ", "οδος", True),
        ("ru", "ёж", "еж", True),
        ("ru", "мой", "мои", False),
        ("ar", "كَتَبَ", "كتب", True),
        ("ar", "سأل", "سال", False),
        ("he", "סֵפֶר", "ספר", True),
        ("yi", "אַ", "אָ", False),
        ("hi", "कल", "काल", False),
        ("pl", "półka", "półka (skalna)", True),
        ("yue", "貓", "猫", False),
    ],
)
def test_spellings_are_compared_as_the_language_needs(language, one, other, same):
    spelling = Spelling(language)
    assert (spelling.key(one) == spelling.key(other)) is same


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.text() | st.text("dogé狗貓İß 「」()[]\"'*:,./-\n\u064e\u0301"), st.sampled_from(["es", "zh", "ar", "tr", "de"])
)
def test_any_answer_gives_a_word_or_a_reason(answer, language):
    word, problem = found(answer, language)
    assert bool(word) != bool(problem)
    assert word is None or (word == word.strip() and "\n" not in word)
