"""Model-written files in the shapes that crawlers, vendors and databases save."""

import pytest

from tests.mainloc_core.archive.reading import CITIES, read
from tests.support import ROOT

MADE = ROOT / "tests" / "data" / "made"
THREE = ("义乌", "绵阳", "洛阳")
DAYS = ["2024-08-01", "2024-08-02", "2024-08-03"]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *(("stray_quotes.tsv", 6), ("header_widens.csv", 6), ("unknown_body_column.csv", 6)),
        *(("sheet_without_header.xlsx", 6), ("sheet_with_other_header.xlsx", 6)),
        *(("legend_sheet.xlsx", 6), ("strict_open_xml.xlsx", 6), ("vendor_headers.xlsx", 6)),
        *(("vendor_headers_2.xlsx", 6), ("content_is_a_link.jsonl", 6)),
        *(("key_renamed_late.jsonl", 240), ("headlines_only.jsonl", 60)),
    ],
)
def test_every_article_is_read_with_its_text(name, count):
    reading = read(MADE / name)
    texts = [f"{row.title}{body}" for row, body in zip(reading.rows, reading.bodies, strict=True)]
    assert reading.is_clean
    assert [[c for c in CITIES if c in text] for text in texts] == [[c] for c in CITIES] * (
        count // 6
    )


@pytest.mark.parametrize(
    "name",
    [
        *("labelled_many.txt", "cnki_estudy.txt", "factiva.txt", "mongo_relaxed.json"),
        *("weibo_wrapped.json", "weibo_appended.csv", "scrapy_lists.jl", "newsplease"),
        "scrapy_trailing_commas.json",
    ],
)
def test_three_articles_with_their_days(name):
    reading = read(MADE / name)
    assert reading.is_clean
    assert [[c for c in THREE if c in body] for body in reading.bodies] == [[c] for c in THREE]
    assert [date[:10] for date in reading.dates] == DAYS


def test_ids_are_plain_values():
    mongo = read(MADE / "mongo_canonical.json")
    assert (mongo.rows[1].id, mongo.dates[1]) == ("66ab00000000000000000001", "2024-08-01 09:05")
    assert read(MADE / "weibo_appended.csv").column("id") == ["Kx1", "Kx2", "Kx3"]


def test_a_legend_is_reported():
    assert read(MADE / "legend_sheet.xlsx").skipped == {"legend_sheet.xlsx, sheet Sheet1"}


@pytest.mark.parametrize("name", ["mojibake.jsonl", "mojibake_fffd.jsonl"])
def test_garbled_text_is_rejected(name):
    assert read(MADE / name).tally.rejects == {"garbled text": 3}


def test_dates():
    hours = ["2024-08-01 " + hour for hour in ("10:00", "17:00", "17:00", "16:00")]
    assert read(MADE / "dates.jsonl").dates == [*hours, "", "2024-08-01 00:00"]
    assert read(MADE / "gne_dates.jsonl").tally.unreadable_dates == 1
    assert set(read(MADE / "spark_int96.parquet").dates) == {"2024-03-01 06:30"}
    partitioned = read(MADE / "partitioned", keep_columns=("date",))
    assert [date[:10] for date in partitioned.dates] == [DAYS[0]] * 3 + [DAYS[1]] * 3
    assert partitioned.rows[0].kept == [DAYS[0]]


def test_a_wide_table_with_two_dates_is_refused_with_advice_that_works():
    assert "either #7 or #18 may be the date" in read(MADE / "trafilatura.csv").tally.error
    reading = read(MADE / "trafilatura.csv", date_column="#7")
    assert [body[:2] for body in reading.bodies] == list(THREE)
    assert [title[:2] for title in reading.column("title")] == list(THREE)
    assert [date[:10] for date in reading.dates] == DAYS


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("board_reply_beats_message.csv", {"date_column": "replyDate"}),
        ("dated_blocks_with_subheads.txt", {"format": "blocks"}),
        ("date_placeholder_beside_real.json", {}),
        ("month_day_beside_full_date.xlsx", {}),
        ("feedparser_source_object.json", {}),
        ("visit_address_is_id.csv", {}),
    ],
)
def test_three_articles_of_march(name, flags):
    for flag in flags:
        assert f"--{flag.replace('_', '-')}" in read(MADE / name).tally.error
    reading = read(MADE / name, **flags)
    texts = [f"{row.title}{body}" for row, body in zip(reading.rows, reading.bodies, strict=True)]
    assert [city in text for city, text in zip(("义乌", "洛阳", "桂林"), texts, strict=True)] == [
        True
    ] * 3
    assert [date[:10] for date in reading.dates] == ["2024-03-05", "2024-03-06", "2024-03-07"]


@pytest.mark.parametrize("name", ["leads_dropped", "subitems_as_body"])
def test_a_wechat_history_has_its_leads_and_the_articles_listed_in_them(name):
    reading = read(MADE / f"wechat_history_{name}.json")
    assert [title[:2] for title in reading.column("title")[::3]] == ["义乌", "洛阳", "桂林"]
    assert [date[8:10] for date in reading.dates] == ["05"] * 3 + ["06"] * 3 + ["07"] * 3
    assert "三亚" not in reading.bodies[0]


@pytest.mark.parametrize(
    ("name", "column", "first"),
    [
        ("feedparser_source_object.json", "outlet", ["金华日报", None, "桂林晚报"]),
        ("page_outlet_is_copyright.html", "outlet", ["金华日报"]),
        ("visit_address_is_id.csv", "id", ["https://www.example.gov.cn/a/0.html"]),
        ("headline_tab_tab_url.txt", "id", ["http://news.example/0.html"]),
        ("declared_charsets.warc", "title", ["深水埗屋邨火警"] * 3),
        ("winrar_names.zip", "source_file", [f"{MADE}/winrar_names.zip!/新闻/八月.jsonl"]),
        ("pages/short_h1.html", "title", ["三条公交线路下月起调整走向"]),
        ("pages/logo_h1_2.html", "title", ["今年新建十二座街头公园"]),
    ],
)
def test_the_first_values_of_a_column(name, column, first):
    assert read(MADE / name).column(column)[: len(first)] == first


@pytest.mark.parametrize("path", sorted((MADE / "pages").iterdir()), ids=lambda path: path.stem)
def test_a_page_gives_its_article_and_no_menu(path):
    reading = read(path)
    is_second = path.stem.endswith("_2")
    assert ("洛阳" if is_second else "金华") in reading.bodies[0]
    assert not any(link in reading.bodies[0] for link in ("首页", "成都", "福州", "版权"))
    assert reading.dates[0][:10] == ("2024-04-02" if is_second else "2024-03-05")
