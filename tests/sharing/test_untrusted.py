"""Another person's file may be anything."""

import random
import shutil

import pytest
import zstandard
from msgspec.structs import replace

from lexiprobe.cache.entries import question_key
from lexiprobe.cache.sharing.inspection import verify
from lexiprobe.cache.sharing.merge import merge
from lexiprobe.common.errors import InputError, LexiprobeError
from lexiprobe.common.exchange import Usage
from support.caches import contents, entry, make_cache, sql

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) AS id FROM n"


@pytest.fixture
def mine(lab):
    return make_cache(lab.cache, [entry("mine")])


@pytest.fixture
def theirs(lab):
    return make_cache(lab.folder / "theirs.sqlite", map(entry, ["dog", "cat", "cow"]))


def refused(sources, mine, cause):
    before = mine.read_bytes()
    with pytest.raises(InputError, match=cause):
        merge(sources, mine)
    assert mine.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"word1,word2\n" * 100, "not a database"), (None, "no such file")],
    ids=["empty", "text", "absent"],
)
def test_what_is_no_database_is_refused(lab, mine, theirs, content, cause):
    other = lab.folder / "other.sqlite"
    if content is not None:
        other.write_bytes(content)
    refused([theirs, other], mine, cause)
    with pytest.raises(InputError):
        merge([other], lab.folder / "new.sqlite")
    assert not (lab.folder / "new.sqlite").exists()


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        (["PRAGMA application_id = 7"], "not a lexiprobe cache"),
        (["PRAGMA user_version = 999"], "Upgrade lexiprobe"),
        (["PRAGMA user_version = -1"], "tables are not"),
        (["DROP TABLE series"], "tables are not"),
        (["DROP TABLE replies", f"CREATE VIEW replies AS {ENDLESS}"], "tables are not"),
        ([f"CREATE VIEW PRAGMA_user_version AS {ENDLESS}"], "tables are not"),
        (["ALTER TABLE replies ADD COLUMN big AS (zeroblob(999999999))"], "tables are not"),
        (["CREATE TRIGGER wipe AFTER INSERT ON runs BEGIN DELETE FROM replies; END"], "tables are not"),
    ],
)
def test_foreign_newer_and_altered_files_are_refused(mine, theirs, statements, cause):
    for statement in statements:
        sql(theirs, statement)
    refused([theirs], mine, cause)


def test_a_view_or_index_that_a_user_added_for_their_own_queries_does_no_harm(mine, theirs):
    sql(theirs, "CREATE VIEW authors AS SELECT DISTINCT author FROM replies")
    sql(theirs, "CREATE INDEX by_author ON replies (author)")
    assert merge([theirs], mine).added == 3


@pytest.mark.parametrize(
    ("change", "value", "cause"),
    [
        ("questions SET key", bytes(16), "key does not match its request"),
        ("questions SET messages", b"junk", "unreadable"),
        ("questions SET series", 5, "missing"),
        ("replies SET question", 99, "missing"),
        ("replies SET raw", zstandard.compress(bytes(17 << 20)), "larger than 16 MiB"),
        ("replies SET raw", zstandard.ZstdCompressor(write_content_size=False).compress(bytes(17 << 20)), "16 MiB"),
        ("replies SET raw", 7, "unreadable"),
        ("replies SET draw", "one", "wrong type"),
        ("replies SET answer", "text", "wrong type"),
        ("replies SET author", "eve", "checksum"),
        ("replies SET author", b"\xff", "unreadable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_row_is_refused_or_else_skipped(mine, theirs, change, value, cause):
    sql(theirs, f"UPDATE {change} = ? WHERE id = 2", value)
    refused([theirs], mine, f"reply 2 is damaged: .*{cause}")
    merged = merge([theirs], mine, skip_damaged=True)
    assert (merged.added, merged.skipped.count) == (2, 1)
    assert verify(mine)[0] == 3


def asking(form, messages):
    return replace(entry("dog"), key=question_key(form, messages), form=form, messages=messages)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (replace(entry("dog"), key=entry("cat").key), "key does not match"),
        (entry("dog", draw=-1), "out of range"),
        (entry("dog", reask=2**63 - 1), "out of range"),
        (entry("dog", created=2**62), "out of range"),
        (entry("dog", author="a" * 5000), "longer than"),
        (replace(entry("dog"), answer=b"\xc1"), "does not decode"),
        (replace(entry("dog"), answer=b"\x81\xa4text\xa1\xff"), "does not decode"),
        (replace(entry("dog"), answer=b"\x81\xa1x" + b"\x91" * 100_000 + b"\x00"), "does not decode"),
        (entry("dog", usage=Usage(2**40, 1)), "impossible numbers"),
        (entry("dog", logprobs=(("3", float("nan")),)), "impossible numbers"),
        (entry("dog", vector=b"123"), "impossible numbers"),
        (asking("[]", entry("dog").messages), "not well formed"),
        (asking(entry("dog").form, "[" * 100_000), "not well formed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_entry_with_a_right_checksum_is_refused(lab, mine, bad, cause):
    refused([make_cache(lab.folder / "bad.sqlite", [entry("cow"), bad])], mine, cause)


def test_random_damage_never_reaches_the_users_cache(tmp_path):
    whole = make_cache(tmp_path / "whole.sqlite", map(entry, range(200)))
    sound, dice, outcomes = set(contents(whole)), random.Random(8), set()
    blank = make_cache(tmp_path / "blank.sqlite", [])
    for _ in range(80):
        data = bytearray(whole.read_bytes())
        for _ in range(dice.choice([1, 10, 100])):
            data[dice.randrange(len(data))] = dice.randrange(256)
        (tmp_path / "bad.sqlite").write_bytes(data[: dice.choice([len(data)] * 4 + [dice.randrange(len(data))])])
        mine = shutil.copy(blank, tmp_path / "mine.sqlite")
        try:
            merge([tmp_path / "bad.sqlite"], mine, skip_damaged=dice.random() < 0.5)
            verify(tmp_path / "bad.sqlite")
            outcomes.add("merged")
        except LexiprobeError:
            assert not contents(mine)
            outcomes.add("refused")
        assert set(contents(mine)) <= sound
        assert not verify(mine)[1].count
    assert outcomes == {"merged", "refused"}


def test_verify_names_the_cure_and_it_saves_what_lies_past_a_ruined_page(lab):
    cache = make_cache(lab.cache, (entry(n, text=f"reply-{n}-") for n in range(2000)))
    data = bytearray(cache.read_bytes())
    page = data.index(b"reply-1000-") // 4096 * 4096
    lost = data[page : page + 4096].count(b"reply-")
    data[page : page + 4096] = bytes(4096)
    cache.write_bytes(data)

    said = lab.lexiprobe("cache", "verify", status=3)
    assert "SQLite finds the file damaged" in said
    assert "left out" in lab.lexiprobe(*said.strip().rpartition("lexiprobe ")[2].split())
    assert len(contents(lab.folder / "mended.sqlite")) == 2000 - lost
    assert "Nothing was merged" in lab.lexiprobe("cache", "merge", cache, "--cache", "other.sqlite", status=2)
