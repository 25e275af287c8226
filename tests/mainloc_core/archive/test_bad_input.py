import gzip
import json

import pandas as pd
import pytest

from mainloc_core.archive import content
from mainloc_core.archive.records import LONGEST_RECORD
from tests.support import articles, extract, ids_in, json_lines, rows_in, save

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
    good = [json_lines(articles(numbers)).encode() for numbers in ([0, 1], [2])]
    (tmp_path / "a.jsonl").write_bytes(good[0] + BAD_LINES[reason] + b"\n" + good[1])
    record = extract(tmp_path / "a.jsonl", tmp_path / "out")
    (reject,) = pd.read_parquet(tmp_path / "out/_rejected").to_dict("records")
    assert (record.records_read, ids_in(tmp_path / "out")) == (4, [0, 1, 2])
    assert (reject["source_file"], reject["source_row"]) == (str(tmp_path / "a.jsonl"), 3)
    assert reject["reason"].startswith(reason)
    assert reject["raw"][:8] == BAD_LINES[reason][:8].decode()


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
        "7,甲,乙",
    ]
    (tmp_path / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    assert extract(tmp_path / "a.csv", tmp_path / "out").rejects == {"ragged row": 2}
    assert list(rows_in(tmp_path / "out")["source_row"]) == [2, 5, 6, 7, 10]


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_a_broken_element_of_an_array_costs_only_itself(tmp_path, broken):
    elements = [f'{{"id": {n}, "body": "甲{chr(34) * (n == broken)}乙"}}' for n in range(3)]
    (tmp_path / "a.json").write_text(f"[{', '.join(elements)}]", encoding="utf-8")
    assert extract(tmp_path / "a.json", tmp_path / "out").rejects == {"broken JSON": 1}
    assert ids_in(tmp_path / "out") == sorted({0, 1, 2} - {broken})


def test_a_value_that_looks_like_a_column_name_is_no_header(tmp_path):
    (tmp_path / "a.csv").write_text("1,video,甲\n2,article,乙\n3,text,丙\n", encoding="utf-8")
    extract(tmp_path / "a.csv", tmp_path / "out", id_column="1", body_column="#3")
    assert ids_in(tmp_path / "out") == [1, 2, 3]


MANY = json_lines(articles(range(100, 2000))).encode()
BAD_FILES = {
    "cut.jsonl.gz": (gzip.compress(MANY)[:-500], "truncated"),
    "cut.json": (json.dumps(articles(range(100, 2000))).encode()[:-30], "record 1900 is truncated"),
    "cut.csv": ('id,body\n101,甲\n102,"乙'.encode(), "quotes that row 3 opens"),
    "cut.dat": (
        "<doc><id>101</id><body>甲</body></doc><doc><id>".encode(),
        "record 2 has no </doc>",
    ),
    "cut.parquet": (b"PAR1 and no more", "not a whole Parquet"),
    "cut.xlsx": (b"PK\x03\x04 and no more", "not a whole xlsx"),
    "bomb.jsonl.gz": (gzip.compress(b"\n" * 5_000_000), "expands"),
    "damaged.csv": (
        b"body\n\x81\x40" + ("一艘郵輪今天上午停靠高雄港。\n" * 20).encode("big5"),
        "--encoding",
    ),
    "feed.xml": (b"<?xml version='1.0'?><rss></rss>", "JSON Lines, a JSON array"),
    "paper.pdf": (b"%PDF-1.7", "JSON Lines, a JSON array"),
    "either.txt": ("体育\t甲乙丙\n财经\t丁戊己\n".encode(), "--format tsv"),
    "two.csv": ("content,text\n甲,乙\n".encode(), "either content or text.*--body-column"),
    "empty.csv": (
        ("title,body,summary\n" + "甲,,乙\n" * 20).encode(),
        "body is nearly always empty.*summary",
    ),
    "odd.csv": (("title,detail\n甲," + "乙" * 99).encode(), "--body-column.*detail"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gives_no_rows_and_is_tried_again(tmp_path, monkeypatch, name):
    monkeypatch.setattr(content, "_EXPANSION_FLOOR", 1 << 20)
    (tmp_path / name).write_bytes(BAD_FILES[name][0])
    inputs = [tmp_path / name, save(tmp_path / "good.jsonl", articles(range(3)))]
    for _ in range(2):
        record = extract(inputs, tmp_path / "out")
        assert list(record.failed_files) == [str(tmp_path / name)]
        assert pd.Series(record.failed_files).str.contains(BAD_FILES[name][1]).all()
        assert ids_in(tmp_path / "out") == [0, 1, 2]


def test_an_unreadable_date_is_counted_and_costs_nothing(tmp_path):
    record = extract(
        save(tmp_path / "a.jsonl", [{"body": "甲", "date": "昨天"}, {"body": "乙", "date": ""}]),
        tmp_path / "out",
    )
    assert (record.rows_written, record.unreadable_dates) == (2, 1)
    assert rows_in(tmp_path / "out")["published"].isna().all()
