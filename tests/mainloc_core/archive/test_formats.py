import bz2
import csv
import gzip
import io
import json
from datetime import datetime
from xml.sax.saxutils import escape

import pandas as pd
import pytest

from mainloc_core.archive.content import zstd
from tests.support import ARTICLES, extract, json_lines, rows_in, save

RECORDS = [
    *ARTICLES[:7],
    {
        "id": "1234567890123456789",
        "title": "杭州“下雪”",
        "body": '杭州下雪了,"很大";\n第二段 & <5度',
        "published": "2024-08-01 09:05",
    },
]
FRAME = pd.DataFrame(RECORDS)
SOURCE = ("source_file", "source_row")


def docs(records):
    tags = {"id": "docno", "title": "contenttitle", "body": "content", "published": "date"}
    return "".join(
        "<doc>\n"
        + "".join(f"<{tags[k]}>{escape(v)}</{tags[k]}>\n" for k, v in r.items())
        + "</doc>\n"
        for r in records
    )


TEXTS = {
    "a.jsonl": json_lines(RECORDS),
    "lines.json": "".join(json.dumps(record) + "\n\n" for record in RECORDS),
    "lines.txt": json_lines(RECORDS),
    "array.json": json.dumps(RECORDS, ensure_ascii=False, indent=2),
    "paragraphs.jsonl": json_lines({**r, "body": r["body"].split("\n")} for r in RECORDS),
    "html.jsonl": json_lines(
        {**r, "body": "".join(f"<p>{escape(p)}</p>" for p in r["body"].split("\n"))}
        for r in RECORDS
    ),
    "a.csv": FRAME.to_csv(index=False),
    "semicolons.CSV": "八月新闻\n\n" + FRAME.to_csv(sep=";", quoting=csv.QUOTE_ALL) + ";;;;\n\n",
    "chinese.tsv": FRAME.set_axis(["编号", "标题", "正文", "发布时间"], axis=1).to_csv(
        sep="\t", index=False
    ),
    "table.txt": FRAME.rename(columns=str.upper).to_csv(sep="\t", index=False),
    "sogou.dat": docs(RECORDS),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    extract(save(folder / "a.jsonl", RECORDS), folder / "out")
    rows = rows_in(folder / "out", SOURCE)
    assert list(rows["id"]) == [record["id"] for record in RECORDS]
    return rows


def check(tmp_path, name, content, expected, **reading):
    (tmp_path / name).write_bytes(content)
    record = extract(tmp_path / name, tmp_path / "out", **reading)
    assert (record.failed_files, record.rejects) == ({}, {})
    pd.testing.assert_frame_equal(rows_in(tmp_path / "out", SOURCE), expected, check_exact=True)


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gb18030", "\r\n"), ("utf-16", "\r")],
)
@pytest.mark.parametrize("name", TEXTS)
def test_every_text_format_gives_the_same_rows(tmp_path, expected, name, encoding, newline):
    check(tmp_path, name, TEXTS[name].replace("\n", newline).encode(encoding), expected)


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("zst", zstd)])
def test_compressed_files_give_the_same_rows(tmp_path, expected, suffix, library):
    check(tmp_path, f"a.csv.{suffix}", library.compress(TEXTS["a.csv"].encode()), expected)


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_typed_formats_give_the_same_rows(tmp_path, expected, kind):
    typed, content = (
        FRAME.assign(published=[datetime.fromisoformat(r["published"]) for r in RECORDS]),
        io.BytesIO(),
    )
    if kind == "parquet":
        typed.to_parquet(content)
    else:
        with pd.ExcelWriter(content) as book:
            pd.DataFrame({"说明": ["本表为虚构"]}).to_excel(book, sheet_name="notes")
            typed[:3].to_excel(book, sheet_name="one", startrow=2)
            typed[3:].to_excel(book, sheet_name="two", index=False)
    check(tmp_path, f"a.{kind}", content.getvalue(), expected)


def test_columns_go_by_position_where_there_is_no_header(tmp_path, expected):
    columns = {"id_column": "1", "title_column": "2", "body_column": "3", "date_column": "4"}
    check(
        tmp_path,
        "bare.dump",
        FRAME.to_csv(index=False, header=False).encode(),
        expected,
        format="csv",
        **columns,
    )


def test_big5_and_one_article_files(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.txt").write_text(
        "高雄港迎來郵輪\n一艘郵輪今天上午停靠高雄港，高雄市安排了接駁車。", encoding="big5"
    )
    (tmp_path / "in/2.txt").write_text(
        "连接：http://example.invalid/2\n标题：\n洛阳牡丹盛开\n\n内容：\n洛阳游客很多。",
        encoding="utf-8",
    )
    extract(tmp_path / "in", tmp_path / "out")
    rows = rows_in(tmp_path / "out")
    assert dict(zip(rows["title"], rows["city"], strict=True)) == {
        "高雄港迎來郵輪": "高雄市",
        "洛阳牡丹盛开": "洛阳市",
    }


def test_numeric_ids_stay_as_written(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"id": 12345678901234567890123, "body": "甲", "title": NaN}\n{"id": 1.50, "body": "乙"}',
        encoding="utf-8",
    )
    extract(tmp_path / "a.jsonl", tmp_path / "out")
    assert list(rows_in(tmp_path / "out")["id"]) == ["1.50", "12345678901234567890123"]


def test_folders_are_searched_past_what_is_not_news(tmp_path):
    save(tmp_path / "2024 [new]/08/a.jsonl", RECORDS)
    for name in ("README.txt", ".hidden.jsonl", "photo.jpg"):
        (tmp_path / name).write_text("x")
    extract(tmp_path, tmp_path / "out")
    record = extract(tmp_path, tmp_path / "out")
    assert record.rows_in_output == len(RECORDS)
    assert {path.rpartition("/")[2] for path in record.skipped_files} == {
        "README.txt",
        ".hidden.jsonl",
        "photo.jpg",
        "out",
    }
