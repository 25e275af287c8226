"""The same articles give the same rows, however they were saved."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
from contextlib import closing
from datetime import datetime
from xml.sax.saxutils import escape

import brotli
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mainloc_core.archive.batches import read_articles
from mainloc_core.archive.content import content_chunks, zstd
from mainloc_core.archive.discovery import find_files, look_at
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.user_tables import read_table
from mainloc_core.errors import UsageError
from tests.mainloc_core.archive.reading import read, stories, story, zipped
from tests.support import json_lines

ODD = {
    "id": "1234567890123456789",
    "title": "杭州“下雪”",
    "body": '杭州下雪了,"很大";\n第二段 & <5度。',
}
RECORDS = [{**r, "published": "2024-08-01 09:05", "source": "某报"} for r in [*stories(4), ODD]]
FRAME = pd.DataFrame(RECORDS)
TYPED = FRAME.assign(published=datetime(2024, 8, 1, 9, 5))


def each_as(template, records=RECORDS, spell=escape):
    return "".join(template.format_map({k: spell(v) for k, v in r.items()}) for r in records)


def as_json(value):
    return json.dumps(value, ensure_ascii=False, indent=2)


TEXTS = {
    "a.jsonl": json_lines(RECORDS),
    "a.jsonl-20240801": json_lines(RECORDS),
    "lines.json": "".join(json.dumps(record) + "\n\n" for record in RECORDS),
    "lines.txt": json_lines(RECORDS),
    "array.json": as_json(RECORDS),
    "fenced.json": f"```json\n{as_json(RECORDS)}\n```\n",
    "log.txt": "".join(f">>> next\n{as_json(record)}\n<<<\n" for record in RECORDS),
    "reply.json": as_json({"title": "频道", "user": {"id": 1}, "data": {"list": RECORDS}}),
    "replies.jsonl": json_lines(
        {"msg": "成功", "content": some} for some in (RECORDS[:2], RECORDS[2:])
    ),
    "hits.json": as_json({"hits": {"hits": [{"_index": "a", "_source": r} for r in RECORDS]}}),
    "by-column.json": FRAME.to_json(),
    "by-index.json": FRAME.to_json(orient="index"),
    "split.json": FRAME.to_json(orient="split"),
    "lists.jl": json_lines({key: [value] for key, value in r.items()} for r in RECORDS),
    "paragraphs.jsonl": json_lines({**r, "body": r["body"].split("\n")} for r in RECORDS),
    "sentences.jsonl": json_lines(
        {**r, "body": [{"id": 1, "text": p} for p in r["body"].split("\n")]} for r in RECORDS
    ),
    "comments.jsonl": json_lines({**r, "comments": stories(9)} for r in RECORDS),
    "html.jsonl": json_lines(
        {**r, "body": "".join(f"<p>{escape(p)}</p>" for p in r["body"].split("\n"))}
        for r in RECORDS
    ),
    "a.csv": FRAME.to_csv(index=False),
    "semicolons.CSV": "八月新闻\n\n" + FRAME.to_csv(sep=";", quoting=csv.QUOTE_ALL) + ";;;;\n\n",
    "chinese.tsv": FRAME.set_axis(["编号", "標題", "正文", "发布时间", "来源"], axis=1).to_csv(
        sep="\t"
    ),
    "joined.csv": FRAME[:2].to_csv(index=False) + FRAME.iloc[2:, ::-1].to_csv(index=False),
    "table.txt": FRAME.rename(columns=str.upper).to_csv(sep="\t", index=False),
    "table.xls": FRAME.to_csv(sep="\t", index=False),
    "sogou.dat": each_as(
        "<doc>\n<docno>{id}</docno><contenttitle>{title}</contenttitle>\n"
        "<content>{body}</content><date>{published}</date><source>{source}</source></doc>\n"
    ),
    "feed.rss": '<?xml version="1.0" encoding="gb2312"?><rss xmlns:c="c"><channel><title>报</title>'
    + each_as(
        "<item><guid>{id}</guid><title>{title}</title><description>摘要</description><source>{source}"
        "</source><c:encoded>{body}</c:encoded><pubDate>Thu, 01 Aug 2024 01:05 GMT</pubDate></item>"
    )
    + "</channel></rss>",
    "atom.xml": '<feed xmlns="http://www.w3.org/2005/Atom"><title>报</title>'
    + each_as(
        "<entry><id>{id}</id><title>{title}</title><content>{body}</content><updated>2024-08-01T"
        "01:05:00Z</updated><source><title>{source}</title></source></entry>"
    )
    + "</feed>",
    "export.xml": "<RECORDS>"
    + each_as(
        '<RECORD id="{id}"><标题>{title}</标题><正文>{body}</正文><时间>{published}</时间>'
        "<来源>{source}</来源></RECORD>"
    )
    + "</RECORDS>",
    "labelled.txt": each_as(
        "编号：{id}\n标题：{title}\n时间：{published}\n内容：{body}\n来源：{source}\n------\n",
        spell=str,
    ),
}


def check(reading):
    assert reading.is_clean, (reading.tally, reading.rejects)
    assert reading.bodies == list(FRAME["body"])
    assert set(reading.dates) == {"2024-08-01 09:05"}
    for ours, given in {"id": "id", "title": "title", "outlet": "source"}.items():
        assert reading.column(ours) == list(FRAME[given])


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gb18030", "\r\n"), ("utf-16", "\r")],
)
@pytest.mark.parametrize("name", TEXTS)
def test_every_text_format(tmp_path, name, encoding, newline):
    check(read(tmp_path / name, TEXTS[name].replace("\n", newline).encode(encoding)))


@pytest.mark.parametrize("library", [gzip, bz2, zstd, lzma])
def test_compressed_files(tmp_path, library):
    check(read(tmp_path / "a.csv.gz", library.compress(TEXTS["a.csv"].encode())))


def test_a_reply_too_large_to_parse_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("mainloc_core.archive.formats.json_records.LONGEST_RECORD", 10_000)
    reply = {"status": {"code": 0}, "RECORDS": stories(1000), "page": {"title": "第一页"}}
    reading = read(tmp_path / "a.json", as_json(reply))
    assert reading.is_clean
    assert reading.bodies == list(map(story, range(1000)))


def test_columns_go_by_position_where_there_is_no_header(tmp_path):
    roles = ("id", "title", "body", "date", "outlet")
    flags = {f"{role}_column": str(position) for position, role in enumerate(roles, 1)}
    check(read(tmp_path / "a.dump", FRAME.to_csv(index=False, header=False), format="csv", **flags))


def test_numeric_ids_stay_as_written(tmp_path):
    lines = (
        '{"id": 12345678901234567890123, "body": "甲", "title": NaN}\n{"id": 1.50, "body": "乙"}'
    )
    assert read(tmp_path / "a.jsonl", lines).column("id") == ["12345678901234567890123", "1.50"]


@pytest.mark.parametrize("zone", [None, "Asia/Beijing"])
def test_parquet(tmp_path, zone):
    table = pa.Table.from_pandas(TYPED).replace_schema_metadata()
    if zone:
        table = table.set_column(
            3, "published", pa.array([1722474300] * 5, pa.timestamp("s", zone))
        )
    pq.write_table(table, tmp_path / "a.parquet")
    check(read(tmp_path / "a.parquet"))
    check(read(tmp_path / "a.gz", gzip.compress((tmp_path / "a.parquet").read_bytes())))


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_workbooks_under_any_name(tmp_path, engine):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine) as book:
        pd.DataFrame({"说明": ["本表为虚构"]}).to_excel(book, sheet_name="notes")
        TYPED[:3].to_excel(book, sheet_name="one", startrow=2, startcol=1)
        TYPED[3:].to_excel(book, sheet_name="two", index=False)
    reading = read(tmp_path / "a.csv", content.getvalue())
    check(reading)
    assert reading.column("source_row") == [4, 5, 6, 8, 9]
    assert reading.skipped == {"a.csv, sheet notes"}
    assert read(tmp_path / "a.csv", table="two").column("source_row") == [2, 3]


def test_merged_cells_fill_their_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["八月"],
        ["日期", "正文"],
        ["2024-08-01", story(0)],
        [None, story(1)],
        [None, story(2)],
    ):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "a.xlsx")
    reading = read(tmp_path / "a.xlsx")
    assert reading.dates == ["2024-08-01 00:00", "2024-08-01 00:00", ""]
    assert reading.skipped == {"a.xlsx, row 1"}


def test_a_sheet_of_texts_with_no_header_is_never_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book, sheet_name="one", index=False)
        pd.DataFrame(map(story, range(9))).to_excel(book, sheet_name="two", header=False)
    assert "--table" in read(tmp_path / "a.xlsx").tally.error
    assert read(tmp_path / "a.xlsx", table="two").bodies == list(map(story, range(9)))


def test_sqlite(tmp_path):
    path = tmp_path / "a #1?.db"
    with closing(sqlite3.connect(path)) as database:
        FRAME.to_sql('news "a"', database)
        pd.DataFrame({"content": ["写得真好，我很喜欢这篇文章。"]}).to_sql("comments", database)
        check(read(path))
        assert read(path).skipped == {"a #1?.db, table comments"}
        FRAME[:1].to_sql("older", database)
    assert "name one with --table" in read(path).tally.error
    check(read(path, table='news "a"'))


def tarred(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, member in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
    return content.getvalue()


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred)])
def test_members_of_an_archive_are_as_files_in_a_folder(tmp_path, name, pack):
    members = {
        "八月/1.jsonl.gz": gzip.compress(json_lines(RECORDS[:2]).encode()),
        "logo.png": b"",
        "broken.parquet": b"PAR1",
        "classes.txt": "C1\t体育\nC2\t财经\n".encode(),
        "more.zip": zipped({"2.csv": FRAME[2:].to_csv().encode("gbk")}),
    }
    reading = read(tmp_path / name, pack(members))
    assert list(reading.tally.failed) == [f"{tmp_path / name}!/broken.parquet"]
    reading.tally.failed.clear()
    check(reading)
    assert reading.skipped == {"logo.png", "classes.txt"}
    assert set(reading.column("file")) == {str(tmp_path / name)}
    assert {row.source_file.removeprefix(row.file) for row in reading.rows} == {
        "!/八月/1.jsonl.gz",
        "!/more.zip!/2.csv",
    }


def test_names_in_a_zip_from_chinese_windows(tmp_path):
    name = "八月的新闻汇总.txt"
    content = zipped({"x" * 14 + ".txt": story(0)}).replace(b"x" * 14 + b".txt", name.encode("gbk"))
    assert read(tmp_path / "a.zip", content).rows[0].source_file.endswith(f"!/{name}")


def page(number):
    paragraphs = "".join(f"<p>{story(number)}这是第{n}段。</p>" for n in range(12))
    return (
        f'<html><head><meta charset="gbk"><title>新馆{number}开放</title>'
        '<meta property="article:published_time" content="2024-08-01"></head><body>'
        f'<nav><a href="/">北京</a> <a href="/">上海</a></nav>'
        f"<article>{paragraphs}</article></body></html>"
    ).encode("gbk")


def warc(*responses):
    def record(number, status, kind, content, header=""):
        http = f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\n{header}\r\n".encode() + content
        head = (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://news.example/{number}\r\n"
            f"Content-Type: application/http\r\nContent-Length: {len(http)}\r\n\r\n"
        )
        return head.encode() + http + b"\r\n\r\n"

    return [record(number, *response) for number, response in enumerate(responses)]


def test_pages_and_warc(tmp_path):
    records = warc(
        *((200, "text/html", page(0)), (404, "text/html", page(1))),
        *((200, "image/png", b"x"), (200, "text/html", page(3))),
    )
    crawl = read(tmp_path / "a.warc.gz", b"".join(map(gzip.compress, records)))
    assert crawl.column("id") == ["http://news.example/0", "http://news.example/3"]
    assert len(crawl.tally.skipped) == 2
    for reading in (crawl, read(tmp_path / "a.html", page(0))):
        assert (reading.rows[0].title, reading.dates[0]) == ("新馆0开放", "2024-08-01 00:00")
        assert reading.bodies[0].startswith(story(0))
        assert "上海" not in reading.bodies[0]
    assert "truncated" in read(tmp_path / "b.warc", b"".join(records)[:-99]).tally.error


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("mainloc_core.archive.file_names.has_web_extra", lambda: False)
    monkeypatch.setattr("mainloc_core.archive.formats.detection.has_web_extra", lambda: False)
    assert "pip install 'mainloc[web]'" in read(tmp_path / "a.html", page(0)).tally.error
    with pytest.raises(UsageError, match=r"pip install 'mainloc\[web\]'"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_users_table(tmp_path, name):
    rows = pd.DataFrame([["蓝鲸纺织厂 ", "绍兴柯桥区"], [None, None], ["东方红大院", 110105]])
    if name == "a.xlsx":
        rows.to_excel(tmp_path / name, header=False, index=False)
    else:
        mark = "\t" if name == "a.tsv" else ","
        rows.to_csv(tmp_path / name, sep=mark, header=False, index=False, encoding="gbk")
    assert read_table(tmp_path / name) == [
        (1, ["蓝鲸纺织厂", "绍兴柯桥区"]),
        (3, ["东方红大院", "110105"]),
    ]
    with pytest.raises(UsageError, match="missing"):
        read_table(tmp_path / "missing")


def test_one_member_by_its_source_file(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({f"{n}.txt": story(n) for n in range(3)}))
    (batch,) = read_articles([f"{tmp_path}/a.zip!/1.txt"], ReadOptions())
    assert batch.texts.given == ["", story(1)]


def test_an_empty_reply_does_not_hide_later_ones(tmp_path):
    replies = [{"title": "频道", "items": items} for items in [[]] * 300 + [stories(2)]]
    assert read(tmp_path / "a.jsonl", json_lines(replies)).bodies[-2:] == [story(0), story(1)]


def test_text_outside_the_records_of_xml_is_reported(tmp_path):
    records = "".join(f"<n{n}><text>{story(n)}</text></n{n}>" for n in range(30))
    little = read(tmp_path / "a.xml", f"<all>{records * 3}<other>{story(0) * 20}</other></all>")
    assert (len(little.rows), little.skipped) == (90, {"a.xml, the text that is not in a <n>"})
    much = read(tmp_path / "a.xml", f"<all>{records}<other>{story(0) * 20}</other></all>")
    assert "would be in no row" in much.tally.error


def test_a_sample_that_ends_within_a_reply_loses_none_of_it(tmp_path):
    replies = [{"data": stories(450)[start : start + 150]} for start in (0, 150, 300)]
    assert read(tmp_path / "a.jsonl", json_lines(replies)).bodies == list(map(story, range(450)))


@pytest.mark.parametrize(
    ("packing", "pack"),
    [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstd.compress), ("br", bytes)],
)
def test_a_compressed_response(tmp_path, packing, pack):
    (record,) = warc((200, "text/html", pack(page(0)), f"Content-Encoding: {packing}\r\n"))
    assert read(tmp_path / "a.warc", record).bodies[0].startswith(story(0))


def test_a_pages_own_time_and_address(tmp_path):
    head = '<base href="http://news.example/">'
    head += '<meta property="article:published_time" content="2024-08-01T20:30:00Z">'
    body = page(0).decode("gbk").partition("</head>")[2]
    reading = read(tmp_path / "a.html", f'<html><head><meta charset="gbk">{head}</head>{body}')
    assert (reading.dates, reading.column("url")) == (["2024-08-02 04:30"], [None])
    assert reading.bodies[0].startswith(story(0))


def test_a_hidden_sheet_is_skipped_unless_it_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", "openpyxl") as book:
        FRAME.to_excel(book, sheet_name="shown")
        FRAME[:2].to_excel(book, sheet_name="drafts")
        book.sheets["drafts"].sheet_state = "hidden"
    check(reading := read(tmp_path / "a.xlsx"))
    assert reading.skipped == {"a.xlsx, sheet drafts"}
    assert len(read(tmp_path / "a.xlsx", table="drafts").rows) == 2


def test_rows_in_a_databases_log_are_read_and_change_the_file(tmp_path):
    path, log = tmp_path / "a.db", tmp_path / "a.db-wal"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        FRAME[:2].to_sql("news", database)
        before, content = look_at(str(path)), read(path).tally.survey.content
        assert look_at(str(path)) == before
        FRAME[2:].to_sql("news", database, if_exists="append")
        check(reading := read(path))
        assert look_at(str(path)).stamp != before.stamp
        size = sum(map(len, content_chunks(look_at(str(path)))))
        assert reading.tally.survey.content.size == size > content.size
        assert str(log) not in find_files([str(tmp_path)]).skipped
        packed = zipped({each.name: each.read_bytes() for each in (path, log)})
    assert "newest rows" in read(tmp_path / "a.zip", packed).tally.error


def test_names_in_a_tar_from_chinese_windows(tmp_path):
    name = "八月的新闻.txt"
    content = tarred({name.encode("gbk").decode("utf-8", "surrogateescape"): story(0).encode()})
    assert read(tmp_path / "a.tgz", content).rows[0].source_file.endswith(f"!/{name}")
