"""All of an article's text is read, with its own title and date, or the file is refused."""

import pytest

from tests.mainloc_core.archive.reading import read, story
from tests.support import json_lines

FIRST, SECOND = story(0), story(1)
BOTH = f"{FIRST}\n{SECOND}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("object.jsonl", json_lines([{"title": "新馆", "content": {"a": FIRST, "b": SECOND}}])),
        ("listed.jsonl", json_lines([{"段落": [{"内容": FIRST}, {"内容": SECOND}]}])),
        ("preview.jsonl", json_lines([{"text": f"{FIRST}展开", "long": {"whole": BOTH}}])),
        ("doc.txt", f"<doc><text>{FIRST}</text><text>{SECOND}</text></doc>"),
    ],
)
def test_text_in_several_parts_is_one_body(tmp_path, name, content):
    assert read(tmp_path / name, content).bodies == [BOTH]


@pytest.mark.parametrize("second", ["正文", "正文（续）"])
def test_a_second_body_is_refused_with_a_cure_that_works(tmp_path, second):
    path = tmp_path / "a.csv"
    assert "--body-column" in read(path, f"标题,正文,{second}\n新馆,{FIRST},{SECOND}\n").tally.error
    assert read(path, body_column=("2", "3")).bodies == [BOTH]


def test_the_only_text_is_not_passed_over_for_its_name(tmp_path):
    path = tmp_path / "a.csv"
    assert "相关内容" in read(path, f"标题,相关内容\n新馆开放,{FIRST}\n").tally.error
    assert read(path, body_column="相关内容").bodies == [FIRST]
    assert read(path, body_column="-").bodies == [""]


@pytest.mark.parametrize("empty", [{}, {"content": ""}])
def test_a_summary_yields_to_a_text_that_only_later_records_have(tmp_path, empty):
    records = [{"summary": story(n), **empty} for n in range(210)]
    records.append({"summary": FIRST, "content": BOTH})
    assert read(tmp_path / "a.jsonl", json_lines(records)).bodies[-2:] == [story(209), BOTH]


def test_labels_amid_a_body_are_part_of_it(tmp_path):
    body = f"{FIRST}\n时间：2019年3月5日\n地点：市体育馆\n{SECOND}"
    reading = read(tmp_path / "a.txt", f"标题：新馆\n内容：{body}\n发布时间：2024-08-01\n")
    assert (reading.bodies, reading.dates) == ([body], ["2024-08-01 00:00"])


def test_text_with_no_label_is_not_skipped_as_labelled(tmp_path):
    assert "no row" in read(tmp_path / "a.txt", BOTH * 9, format="labelled").tally.error


def test_a_link_and_a_date_above_a_title_are_not_the_title(tmp_path):
    block = f"https://example.com/1\n2024-08-01\n新馆开放\n{FIRST}\n"
    reading = read(tmp_path / "a.txt", f"{block}=====\n{block}", format="blocks")
    assert reading.column("title") == ["新馆开放"] * 2
    assert (reading.rows[0].url, reading.dates[0]) == ("https://example.com/1", "2024-08-01 00:00")


def test_a_time_that_may_be_the_crawlers_does_not_win_by_its_name(tmp_path):
    def dates(**times):
        reading = read(tmp_path / "a.jsonl", json_lines([{"body": FIRST, **times}]))
        return reading.tally.error or reading.dates

    crawled = {"timestamp": "2025-01-05 10:00"}
    assert dates(**crawled) == dates(**crawled, 刊出日="2025-01-05 10:00") == ["2025-01-05 10:00"]
    assert dates(**crawled, year=2024, month=8, day=1) == ["2024-08-01 00:00"]
    assert "--date-column" in dates(**crawled, 刊出日="2024-08-01")


def page(tmp_path, head, top="<h1>新馆今天开放</h1>", text=BOTH):
    html = f'<html><head><meta charset="utf-8">{head}</head><body>{top}<div><p>{text}</p></div>'
    return read(tmp_path / "a.html", html)


@pytest.mark.parametrize(
    ("declared", "shown", "published"),
    [
        ("2024-07-31 20:30:00+00:00", "", "2024-08-01 04:30"),
        ("2024-08-01", "2019年3月5日 14:30", "2024-08-01 00:00"),
        ("2024-08-01", "2024年8月1日 9:30 PM", "2024-08-01 21:30"),
        ("", "2024-07-31 20:30 GMT", "2024-08-01 04:30"),
    ],
)
def test_a_pages_date(tmp_path, declared, shown, published):
    head = f'<meta property="article:published_time" content="{declared}">'
    assert page(tmp_path, head, f"<h1>新馆今天开放</h1><p>{shown}</p>").dates == [published]


@pytest.mark.parametrize(
    ("stated", "heading", "title"),
    [
        ("厦门-洛阳航线开通", "厦门-洛阳航线开通", "厦门-洛阳航线开通"),
        ("三名逃犯今晨落网_海风新闻", "三名逃犯今晨落网", "三名逃犯今晨落网"),
        ("新馆今天开放 - 海风新闻", "海风新闻 Sea Wind", "新馆今天开放"),
    ],
)
def test_a_pages_title(tmp_path, stated, heading, title):
    reading = page(tmp_path, f"<title>{stated}</title>", f"<h1>{heading}</h1>")
    assert reading.column("title") == [title]


def test_a_short_text_beside_links_is_not_taken_for_a_menu(tmp_path):
    text = FIRST.replace("。", "！")
    links = '<a href="/1">打印</a><a href="/2">关闭</a><a href="/3">分享</a>'
    assert text in page(tmp_path, "", text=f"{text}</p>{links}<p>").bodies[0]
