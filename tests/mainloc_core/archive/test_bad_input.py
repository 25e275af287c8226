import gzip
import json
import re

import pytest

from mainloc_core.archive import content
from mainloc_core.archive.formats import detection
from mainloc_core.archive.records import LONGEST_RECORD
from tests.mainloc_core.archive.reading import read, stories, story, zipped
from tests.support import extract, ids_in, json_lines, save

BAD_LINES = {
    "broken JSON": '{"id": "9", "body": "甲'.encode(),
    "not a JSON object": b"[1, 2]",
    "no text": b'{"id": "9", "body": " <p></p> "}',
    "invalid text: a lone": rb'{"id": "9", "body": "\ud800"}',
    "invalid text: a lone surrogate, or bytes": b'{"id": "9", "body": "\xff"}',
    "nested text": b'{"id": "9", "body": [{"a": 1}]}',
    "broken JSON: it is nested": b"[" * 100_000,
    "too long: 1,000,001": json.dumps({"body": "a" * 1_000_001}).encode(),
    "too long: the line": b"a" * (LONGEST_RECORD + 5),
}


@pytest.mark.parametrize("reason", BAD_LINES)
def test_a_bad_record_costs_only_itself(tmp_path, reason):
    lines = json_lines(stories(3)).encode().split(b"\n")
    reading = read(tmp_path / "a.jsonl", b"\n".join([*lines[:2], BAD_LINES[reason], *lines[2:]]))
    (reject,) = reading.rejects
    assert (reading.column("id"), reject.source_row) == (["0", "1", "2"], 3)
    assert reject.reason.startswith(reason)
    assert reject.raw[:6] == BAD_LINES[reason][:6].decode()


def test_a_reject_holds_only_what_was_asked_for(tmp_path):
    empty = {"id": "7", "body": "", "phone": "555-0100", "desk": "要闻"}
    broken = json_lines([{"body": story(0) * 3, "phone": "555-0100"}]).replace("}", "")
    lines = json_lines([*stories(1), empty]) + broken
    parsed, unparsed = read(tmp_path / "a.jsonl", lines, keep_columns=("desk",)).rejects
    assert json.loads(parsed.raw) == {"id": "7", "desk": "要闻"}
    assert unparsed.raw == broken[:60]


def test_ragged_rows_and_stray_quotes_cost_only_their_rows(tmp_path):
    rows = [
        "id,title,body",
        "1,甲,乙",
        "2,甲",
        "3,甲,乙,丙",
        '4,"甲,乙',
        "5,甲,乙",
        '6,甲,"乙\n丙"',
        ",,",
    ]
    reading = read(tmp_path / "a.csv", "\n".join([*rows, '7,甲,"乙', "8,甲,乙", "9,甲,乙"]))
    assert reading.tally.rejects == {"ragged row": 2}
    assert reading.column("source_row") == [2, 5, 6, 7, 10, 11, 12]


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_a_broken_element_of_an_array_costs_only_itself(tmp_path, broken):
    elements = [f'{{"id": {n}, "body": "甲{chr(34) * (n == broken)}乙"}}' for n in range(3)]
    reading = read(tmp_path / "a.json", f"[{', '.join(elements)}]")
    assert reading.tally.rejects == {"broken JSON": 1}
    assert reading.column("id") == [str(n) for n in range(3) if n != broken]


def test_a_value_that_looks_like_a_column_name_is_no_header(tmp_path):
    rows = "1,video,甲\n2,article,乙\n3,text,丙\n"
    assert read(tmp_path / "a.csv", rows, body_column="#3").bodies == list("甲乙丙")


def test_a_header_of_unknown_names_is_no_article(tmp_path):
    reading = read(tmp_path / "a.csv", f"序号,留言\n1,{story(0)}\n2,{story(1)}\n")
    assert (reading.bodies, reading.skipped) == ([story(0), story(1)], {"a.csv, line 1"})


def test_many_skipped_parts_are_counted(tmp_path):
    members = {"a.jsonl": json_lines(stories(1))} | {f"{n}.jpg": "" for n in range(25)}
    skipped = read(tmp_path / "a.zip", zipped(members)).skipped
    assert len(skipped) == 21
    assert "a.zip, 5 more (not a known format; name it with --format)" in skipped


MANY = json_lines(stories(2000)).encode()
BOMB = b"x" * 5_000_000
BAD_FILES = {
    "cut.jsonl.gz": (gzip.compress(MANY)[:-500], "truncated"),
    "damaged.jsonl.gz": (gzip.compress(MANY)[:-8] + b"12345678", "CRC"),
    "cut.json": (json.dumps(stories(1900))[:-30], "record 1900 is truncated"),
    "cut.rss": (f"<rss><item><title>{story(0)}</title></item><item>", "truncated after record 1"),
    "broken.rss": ("<rss><item><title>A & B</title></item></rss>", "not well-formed"),
    "cut.parquet": (b"PAR1 and no more", "truncated or damaged .*Parquet"),
    "cut.xlsx": (b"PK\x03\x04 and no more", "truncated or damaged .*zip"),
    "cut.xls": (b"\xd0\xcf\x11\xe0 and no more", "not a whole workbook"),
    "cut.db": (b"SQLite format 3\0" + b"x" * 200, "truncated or damaged .*database"),
    "bomb.jsonl.gz": (gzip.compress(b"x" * 5_000_000), "expands"),
    "blank.jsonl.gz": (gzip.compress(b"\r\n" * 520_000 * 2 + MANY), "megabyte of blank lines"),
    "bomb.zip": (zipped({"a.jsonl": MANY[:999], "b.txt": gzip.compress(BOMB)}), "expands"),
    "deep.zip": (
        zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.txt": "甲"})})})}),
        "deep",
    ),
    "photos.zip": (zipped({"a.jpg": ""}), "of no file that mainloc reads"),
    "paper.txt": (b"%PDF-1.7", "a PDF; .*pdftotext"),
    "paper.docx": (zipped({"word/document.xml": ""}), "a Word document; convert"),
    "a.rar": (b"Rar!\x1a\x07\0", "a rar archive; unpack"),
    "dump.sql": ("-- MySQL dump\nCREATE TABLE a (b text);\n", "a SQL dump; .*CSV"),
    "page.xls": ("<html><table><tr><td>甲</td></tr></table></html>", "save it as xlsx"),
    "notes.dat": (story(0), "name it with --format"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_says_why(tmp_path, monkeypatch, name):
    monkeypatch.setattr(content, "_EXPANSION_FLOOR", 1 << 20)
    error = read(tmp_path / name, BAD_FILES[name][0]).tally.error
    assert re.search(BAD_FILES[name][1], error), error


def test_one_file_fails_alone_whatever_its_reader_raises(tmp_path, monkeypatch):
    monkeypatch.setitem(detection._BINARY_READERS, "parquet", lambda *_: {}["surprise"])
    (tmp_path / "a.parquet").write_bytes(b"PAR1")
    inputs = [tmp_path / "a.parquet", save(tmp_path / "good.jsonl", stories(3))]
    record = extract(inputs, tmp_path / "out")
    assert list(record.failed_files) == [str(tmp_path / "a.parquet")]
    assert ids_in(tmp_path / "out") == [0, 1, 2]
