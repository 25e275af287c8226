"""Shapes of file in which articles are easily merged, split, or taken for what lies beside them."""

import csv
import io
import json
import sqlite3
import struct
from contextlib import closing

import pandas as pd
import pytest
from odf import opendocument, table, text

from mainloc_core.archive.chinese import is_garbled
from tests.mainloc_core.archive.reading import read, stories, story, zipped
from tests.support import json_lines

RECORDS = stories(4)
TITLES, BODIES = ([each[key] for each in RECORDS] for key in ("title", "body"))
REMARK = "写得真好，我很喜欢这篇文章，希望以后还能看到更多这样的文章，谢谢。"


def each_as(template):
    return "".join(template.format_map(each) for each in RECORDS)


def with_more(**more):
    return json_lines([{"title": each["title"], "essay": each["body"], **more} for each in RECORDS])


SHAPES = {
    "comments.jsonl": with_more(comments=[{"content": REMARK, "time": "2024-08-01"}] * 3),
    "related.jsonl": with_more(related=[{"title": REMARK}] * 3),
    "feed.json": json.dumps({"id": "f", "title": "频道", "description": "说明", "items": RECORDS}),
    "cleaned.jsonl": json_lines({**each, "clean_text": each["body"][::2]} for each in RECORDS),
    "null.json": json.dumps({"data": [None, *RECORDS]}),
    "by_id.json": json.dumps({f"k{n}": {**each, f"x{n}": 1} for n, each in enumerate(RECORDS)}),
    "top_story.json": json.dumps({"list": RECORDS[:3], "top": RECORDS[3]}),
    "in_a_string.json": json.dumps({"code": 0, "data": json.dumps(RECORDS)}),
    "callback.json": f"show({json.dumps({'data': RECORDS})});",
    "fields.json": json.dumps(
        {"data": {"fields": list(RECORDS[0]), "items": [list(each.values()) for each in RECORDS]}}
    ),
    "numbered.txt": each_as("{id}、标题：{title}\n内容：{body}\n"),
    "counted.txt": each_as("第{id}篇\n标\u3000题：{title}\n内\u3000容：{body}\n\n"),
    "bold.md": each_as("**标题：** {title}\n\n**内容：** {body}\n\n---\n"),
    "own_text.xml": "<all>" + each_as('<news title="{title}">{body}</news>') + "</all>",
    "head.xml": "<all>"
    + each_as("<news><head><title>{title}</title></head><text>{body}</text></news>")
    + "</all>",
    "entities.rss": '\n<?xml version="1.0" encoding="gbk"?><rss><channel>'
    + each_as("<item><title>{title}</title><a>&nbsp;</a><description>{body}</description></item>")
    + "</channel></rss>",
    "bracketed.txt": each_as("【标题】：{title}\n**内容：**{body}\n"),
    "braced.txt": each_as("{{Title}}: {title}\n{{Abstract}}: {body}\n\n"),
    "hive.txt": "id\x01title\x01body\n" + each_as("id{id}\x01{title}\x01{body}\n"),
    "dotted.zip": zipped({"./a.jsonl": json_lines(RECORDS)}),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_article_is_one_row(tmp_path, name):
    reading = read(tmp_path / name, SHAPES[name])
    assert (reading.column("title"), reading.bodies, reading.is_clean) == (TITLES, BODIES, True)


def test_a_crawlers_scraps_are_one_article(tmp_path):
    record = {"title": ["新馆", "\n"], "content": BODIES[:2], "date": ["\n ", "2024-08-01"]}
    reading = read(tmp_path / "a.jl", json_lines([record]))
    assert (reading.bodies, reading.dates) == (["\n".join(BODIES[:2])], ["2024-08-01 00:00"])


def test_words_above_labelled_articles_are_reported_and_shift_no_date(tmp_path):
    blocks = each_as("时间：2024-08-1{id}\n标题：{title}\n内容：{body}\n")
    reading = read(tmp_path / "a.txt", f"八月简报\n导出人：某人\n{blocks}")
    assert reading.dates == [f"2024-08-1{n} 00:00" for n in range(4)]
    assert reading.skipped == {"a.txt, the text before record 1"}


def test_a_lead_and_its_list_are_both_read_however_late_they_come(tmp_path):
    lines = [{**each, "more": []} for each in stories(300)] + [{**RECORDS[0], "more": RECORDS[1:]}]
    assert read(tmp_path / "a.jsonl", json_lines(lines)).bodies[300:] == BODIES


def test_much_text_beside_a_list_of_articles_is_not_passed_over(tmp_path):
    reply = {"list": stories(20), "other": REMARK * 10}
    assert "would be in no row" in read(tmp_path / "a.json", json.dumps(reply)).tally.error


@pytest.mark.parametrize("lines", ["1,2,3\n4,5,6", "他说,好,很好。\n我说,是,是的。"])
def test_lines_with_commas_stay_in_their_quoted_cell(tmp_path, lines):
    content = io.StringIO()
    rows = [[n, "新馆", f"{body}\n{lines}"] for n, body in enumerate(BODIES)]
    csv.writer(content).writerows([["id", "title", "body"], *rows])
    assert read(tmp_path / "a.csv", content.getvalue()).bodies == [row[2] for row in rows]


def test_quotes_escaped_with_a_backslash(tmp_path):
    content = "id,body\n" + each_as('{id},"他说\\"好\\"。\n{body}"\n')
    assert read(tmp_path / "a.csv", content).bodies == [f'他说"好"。\n{each}' for each in BODIES]


def test_a_ragged_row_between_stray_quotes_costs_only_itself(tmp_path):
    content = 'id\tbody\n0\t"{}\n1\t{}\tx\n2\t{}\n3\t{}"\n'.format(*BODIES)
    reading = read(tmp_path / "a.tsv", content)
    assert (reading.column("id"), reading.tally.rejects) == (["0", "2", "3"], {"ragged row": 1})


def test_a_teaser_is_not_taken_for_the_text(tmp_path):
    content = with_more(content="点击这里查看全文，了解更多内容")
    assert read(tmp_path / "a.jsonl", content).bodies == BODIES


def test_a_notice_is_not_taken_for_an_empty_body(tmp_path):
    records = [{**each, "body": "", "notice": REMARK} for each in RECORDS]
    assert read(tmp_path / "a.jsonl", json_lines(records)).bodies == [""] * 4


def test_a_short_post_under_a_new_key(tmp_path):
    records = [*stories(201), {"title": "快讯", "msg": "厦门新馆今天开门"}]
    assert read(tmp_path / "a.jsonl", json_lines(records)).bodies[-1] == "厦门新馆今天开门"


def test_one_column_of_headlines(tmp_path):
    headlines = [each.partition("，")[0] for each in BODIES]
    assert read(tmp_path / "a.csv", "\n".join(headlines)).bodies == headlines


@pytest.mark.parametrize(
    "sound", ["啧" * 8, "佢哋喺度食緊嘢啲嘢好好食嘅咁啱嚟", "http://a.example/" + "%E6%B3%89" * 9]
)
def test_odd_words_are_not_garbled(sound):
    assert not is_garbled(sound)


def test_more_kinds_of_garbling():
    assert is_garbled(REMARK.encode("gbk").decode("utf-8", "ignore"))
    assert is_garbled(str(REMARK.encode()))


def test_a_search_index_is_not_the_table(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        pd.DataFrame(RECORDS).to_sql("news", database)
        database.executescript(
            "CREATE VIRTUAL TABLE found USING fts5(title, body);"
            "INSERT INTO found SELECT title, body FROM news"
        )
    assert read(tmp_path / "a.db").column("id") == ["0", "1", "2", "3"]


@pytest.mark.parametrize("header", [False, ["no", "name", "essay"]])
def test_a_few_articles_on_another_sheet_are_not_passed_over(tmp_path, header):
    frame = pd.DataFrame(RECORDS)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="one", index=False)
        frame.to_excel(book, sheet_name="two", header=header, index=not header)
    assert "the sheet two has texts" in read(tmp_path / "a.xlsx").tally.error


def test_merged_cells_in_ods(tmp_path):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="one")
    book.spreadsheet.addElement(sheet)
    for values in (["正文", "日期"], [story(0), "2024-08-01"], [story(1)], [story(2)]):
        sheet.addElement(row := table.TableRow())
        for value in values:
            span = 2 if value[0] == "2" else 1
            row.addElement(cell := table.TableCell(valuetype="string", numberrowsspanned=span))
            cell.addElement(text.P(text=value))
    book.save(tmp_path / "a.ods")
    assert read(tmp_path / "a.ods").dates == ["2024-08-01 00:00", "2024-08-01 00:00", ""]


def as_xlsb(rows):
    """The least of [MS-XLSB] that makes a workbook, since no Python library writes one."""

    def record(kind, content=b""):
        assert len(content) < 128
        code = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*code, len(content)]) + content

    def string(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    size = struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)
    sheet = record(129) + record(148, size) + record(145)
    for number, cells in enumerate(rows):
        sheet += record(0, struct.pack("<I", number) + bytes(13))
        for column, cell in enumerate(cells):
            sheet += record(6, struct.pack("<2I", column, 0) + string(cell))
    listed = record(156, struct.pack("<2I", 0, 1) + string("rId1") + string("one"))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'.format
    return zipped(
        {
            "_rels/.rels": link(f"{kind}/officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(131) + listed + record(144) + record(157) + record(132),
            "xl/_rels/workbook.bin.rels": link(f"{kind}/worksheet", "worksheets/sheet1.bin"),
            "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
        }
    )


def test_xlsb(tmp_path):
    rows = [list(RECORDS[0]), *(list(each.values()) for each in RECORDS)]
    reading = read(tmp_path / "a.xlsb", as_xlsb(rows))
    assert (reading.tally.error, reading.bodies) == ("", BODIES)


def test_a_pages_time_below_its_heading(tmp_path):
    pytest.importorskip("trafilatura")
    page = f"<html><h1>新馆</h1><span>2024年08月01日 09:30</span><p>{''.join(BODIES)}</p></html>"
    assert read(tmp_path / "a.html", page).dates == ["2024-08-01 09:30"]


@pytest.mark.parametrize(
    "parts",
    [
        {"candidate": 7, "pub_year": 2024, "pub_month": 8, "pub_day": 1},
        {"年份": "2024年", "月份": "8月", "日": "1日"},
        {"day": 20240801},
        {"add_time": "2024-08-01", "edit_time": "2024-08-05"},
    ],
)
def test_a_date_under_other_names(tmp_path, parts):
    assert read(tmp_path / "a.jsonl", with_more(**parts)).dates == ["2024-08-01 00:00"] * 4


def test_a_whole_page_beside_its_text_is_not_a_rival(tmp_path):
    records = [{**each, "html": f"<html>{each['body']}{REMARK * 9}"} for each in RECORDS]
    assert read(tmp_path / "a.jsonl", json_lines(records)).bodies == BODIES


def test_an_unnamed_index_does_not_make_an_address_the_body(tmp_path):
    frame = pd.DataFrame({"title": TITLES, "address": [f"某市某区某路{n}号" for n in range(4)]})
    assert read(tmp_path / "a.csv", frame.to_csv()).bodies == [""] * 4


def test_tabs_that_indent_paragraphs_are_no_delimiters(tmp_path):
    content = each_as('{id},"\t{body}\n\t{body}"\n')
    assert read(tmp_path / "a.csv", content).bodies == [f"{each}\n\t{each}" for each in BODIES]


def test_the_next_usual_name_is_the_outlet_if_the_first_holds_devices(tmp_path):
    content = with_more(source="iPhone", media="某某财经")
    assert read(tmp_path / "a.jsonl", content).column("outlet") == ["某某财经"] * 4


@pytest.mark.parametrize(("title", "body"), [("bt", "zw"), ("title", "zw"), ("bt", "content")])
def test_a_lead_and_the_articles_like_it_are_rows_whatever_their_keys(tmp_path, title, body):
    lead, *others = ({title: "新馆今天开放", body: each} for each in BODIES)
    assert read(tmp_path / "a.json", json.dumps({**lead, "more": others})).bodies == BODIES


def test_a_link_or_a_date_tells_listed_articles_from_sections(tmp_path):
    def bodies(**more):
        listed = [{"bt": "新馆今天开放", "zw": each, **more} for each in BODIES]
        return read(tmp_path / "a.json", json.dumps({"title": "要闻", "more": listed})).bodies

    assert bodies(sj="2024-08-01") == bodies(lj="http://a.example") == BODIES
    assert bodies() == bodies(img="http://a.example") == ["\n".join(BODIES)]
