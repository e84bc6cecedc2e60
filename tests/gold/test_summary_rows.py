"""Rows such as Mean and SD are not items, but the word "mean" is."""

import pytest
import xlsxwriter

from lexiprobe.common.errors import InputError
from support.pairs import own

PAIRS = "word1,word2,score\nold,new,1\nsun,sky,5\nmean,average,9\n"
WORDS = "word,score\nold,1\nsun,4.5\ncat,9\n"


def load(folder, text, **table):
    return own(folder, mine={"text": text} | table).load("mine")


@pytest.mark.parametrize(
    "foot",
    [
        "Mean,-,5\nSD,-,3.54\n",
        "Mean,,5\nSD,,3.54\n",
        ",Mean:,5\n,Std. Dev.,4\n",
        "\nTotal,,15\nN,,3\n",
        "Mean,5\n",
        "Mean,NA,5\n",
        "Mittelwert,–,5\nStandardabweichung,–,4\n",
        "Écart-type,,4\n",
        "平均值,,5\n标准差,,4\n",
        "المتوسط,-,٥\n",
        "Vidurkis,-,5\nNuokrypis,-,3.27\n",
        ",,5\n",
    ],
)
def test_summary_rows_under_pairs_are_skipped_with_a_note(tmp_path, foot):
    dataset = load(tmp_path, PAIRS + foot)
    assert dataset.rows() == [("old", "new"), ("sun", "sky"), ("mean", "average")]
    assert "Rows that sum up the others were skipped: line " in dataset.notes[0]


def test_a_summary_may_stand_in_a_workbook_or_between_blocks(tmp_path):
    rows = [[1, "old", "new", 1], [2, "Mean", "-", 1], [3, "sun", "sky", 5], [], ["Mean", None, None, 3]]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["id", "word1", "word2", "score"], *rows]):
            sheet.write_row(number, 0, row)
    dataset = load(tmp_path, (tmp_path / "book.xlsx").read_bytes())
    assert dataset.rows() == [("old", "new"), ("sun", "sky")]
    assert dataset.notes == ("Rows that sum up the others were skipped: row 3 (Mean) and row 6 (Mean).",)


@pytest.mark.parametrize("last", ["Mean,Average,5", "total,null,5", "mean,1984,5", "dash,-,7"])
def test_a_last_pair_is_kept(tmp_path, last):
    assert load(tmp_path, f"{PAIRS}{last}\n").rows()[-1] == tuple(last.split(",")[:2])


def test_a_pair_that_lacks_a_word_is_still_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: column 2 .* has no word"):
        load(tmp_path, PAIRS.replace("old,new", "mean,"))


@pytest.mark.parametrize(
    ("foot", "kept"),
    [
        ("Mean,4.8\n", []),
        ("mean,4.83\nsd,4.01\n", []),
        ("Mean,5\nSD,3\n", []),
        ("\nMoyenne,5\n", []),
        (",4.83\n", []),
        ("mean,2\nMean,4.13\nN,4\n", ["mean"]),
        ("mean,2\n", ["mean"]),
        ("mean,4.8\n", ["mean"]),
        ("mean,2\nmedian,3\ntotal,3\n", ["mean", "median", "total"]),
        ("Mean,2\n", ["Mean"]),
        ("Mean,4.83\nzoo,2\n", ["Mean", "zoo"]),
    ],
)
def test_in_a_word_list_it_takes_two_signs_to_make_a_summary(tmp_path, foot, kept):
    dataset = load(tmp_path, WORDS + foot, item="word")
    assert dataset.items["word"].to_list() == ["old", "sun", "cat", *kept]
    assert any("sum up" in note for note in dataset.notes) == (len(foot.split()) > len(kept))


def test_a_doubtful_last_word_is_pointed_out(tmp_path):
    assert "'Mean', on line 5, was read as a word" in load(tmp_path, WORDS + "Mean,2\n", item="word").notes[0]


@pytest.mark.parametrize(
    "scores", ["٩٫٥ ٣ ٠٫٢٥", "۹٫۵ ۳ ۰٫۲۵", "٩.٥ 3 ٠.٢٥", "९.५ ३ ०.२५", "๙.๕ ๓ ๐.๒๕", "９．５ ３ ０．２５"]
)
@pytest.mark.parametrize("header", ["", "word1,word2,score\n"])
def test_scores_may_be_in_any_scripts_digits(tmp_path, header, scores):
    text = header + "كوب,قدح,{}\nشمس,سماء,{}\nقط,حجر,{}\n".format(*scores.split())
    assert load(tmp_path, text).items["score"].to_list() == [9.5, 3, 0.25]
