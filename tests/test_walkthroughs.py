"""The manual's three jobs, line by line through the installed command, with their results."""

import json
import re
import shlex
from contextlib import contextmanager
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
import pytest

from mainloc_core import divisions
from mainloc_core.schema import CHINA_TIME
from tests.support import ROOT, command, save


def blocks_of(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"^```bash\n(.*?)^```", text, re.M | re.S)


PANEL, MORNING, MAP = blocks_of("walkthroughs.md")
NOW = datetime.now(ZoneInfo(CHINA_TIME))
DISCHARGE = (
    "四川省简阳市昨日查处三家向沱江偷排废水的企业。简阳市环保部门介绍，执法人员连夜取样，"
    "已责令涉事企业停产整改，并将在下月复查沿江全部排水口。"
)
SMOG = "河北省石家庄市今天发布雾霾橙色预警，石家庄市区中小学暂停户外活动。"
FLOOD = "河南省洛阳市昨夜遭遇暴雨，洛阳市区多条道路积水，目前已恢复通行。郑州市派来了排水车。"


def article(id_, published, title, body):
    url = f"https://news.example/{id_}"
    return {"id": id_, "published": str(published), "title": title, "body": body, "url": url}


NEWS = [
    article("001", "2015-01-10", "简阳查处三家排污企业", DISCHARGE),
    article("002", "2015-01-11", "简阳市严查沱江污染", DISCHARGE),
    article(
        "003", "2015-01-20", "简阳羊肉节开幕", "四川省简阳市的羊肉节今天开幕，简阳街头很热闹。"
    ),
    article("004", "2015-03-05", "石家庄发布雾霾预警", SMOG),
    article("005", "2024-07-20", "洛阳一夜难眠", FLOOD),
    article("006", "2024-07-21", "暴雨天如何安全行车", "雨天行车要减速，遇到积水不要强行通过。"),
    article(
        "007", NOW, "福州新增三条公交线", "福建省福州市今天新增三条公交线，福州市民出行更方便。"
    ),
    article("008", NOW, "泉州举办南音会唱", "福建省泉州市昨晚举办南音会唱，泉州多个社团登台。"),
    article(
        "009", NOW - timedelta(9), "漳州水仙上市", "福建省漳州市的水仙花本周上市，漳州花农很忙。"
    ),
]


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "news/first.jsonl", NEWS)


def follow(block, *by_hand):
    """At each comment, the next of `by_hand` does what the reader is told to."""
    steps = iter(by_hand)
    for line in block.splitlines():
        if line.startswith("#"):
            next(steps)()
        else:
            done = command(*shlex.split(line)[1:])
            assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def editing(name):
    """The cells of a workbook, by the row's id and then by header."""
    book = openpyxl.load_workbook(name)
    header, *rows = book.active.rows
    headers = [cell.value for cell in header]
    yield {cells[0].value: dict(zip(headers, cells, strict=True)) for cells in rows}
    book.save(name)


def test_the_chinese_page_has_the_same_steps():
    chinese, english = (
        [re.sub("(?m)^#.*", "#", block) for block in blocks_of(page)]
        for page in ("walkthroughs.zh.md", "walkthroughs.md")
    )
    assert chinese == english


def test_a_panel_for_stata_with_its_error_rate():
    def check():
        with editing("check.xlsx") as rows:
            assert rows["004"]["body"].value == SMOG
            for cells in rows.values():
                cells["checked"].value = "x"
            rows["004"]["topic_wrong"].value = "x"

    printed = " ".join(follow(PANEL, check).split())
    assert "precision 66.7 " in printed and "corrected_total 2 " in printed
    panel = pd.read_stata("panel.dta")
    months = pd.period_range("2015-01", NOW.strftime("%Y-%m"), freq="M")
    assert len(panel) == len(months) * divisions(year=2015)["city_code"].nunique()
    assert panel.loc[panel["month"] == "2015-02", "articles"].isna().all()
    columns = ["city_code", "city", "month", "articles", "stories", "total_articles"]
    assert panel.loc[panel["articles"] > 0, columns].to_numpy().tolist() == [
        ["130100", "石家庄市", pd.Timestamp("2015-03"), 1, 1, 1],
        ["512000", "资阳市", pd.Timestamp("2015-01"), 2, 1, 3],
    ]


def test_a_morning_whose_correction_survives_the_next_night(tmp_path):
    def mend():
        with editing("morning.xlsx") as rows:
            assert list(rows) == ["007", "008", "009"]
            assert rows["009"]["链接"].hyperlink.target == "https://news.example/009"
            assert "漳州" in rows["009"]["摘录"].value
            rows["007"]["城市"].value = "厦门"

    def crawl():
        save(tmp_path / "news/second.jsonl", [NEWS[6], article("010", NOW, "洛阳雨停", FLOOD[:20])])

    follow(MORNING, mend, crawl)
    assert "泉州举办南音会唱" in (tmp_path / "morning.html").read_text(encoding="utf-8")
    rows = pd.read_parquet("out")
    assert len(rows) == len(NEWS) + 1
    corrected = rows.loc[rows["corrected"], ["id", "city", "city_code"]]
    assert corrected.to_numpy().tolist() == [["007", "厦门市", "350200"]]


def test_maps_of_points_and_of_outlines(tmp_path):
    def save_outlines():
        geometry = {
            "type": "Polygon",
            "coordinates": [[[112, 34], [113, 34], [113, 35], [112, 34]]],
        }
        features = [
            {"properties": {"adcode": c}, "geometry": geometry} for c in (410100, 410200, 410300)
        ]
        (tmp_path / "cities.geojson").write_text(json.dumps({"features": features}))

    follow(MAP, save_outlines)
    (point,) = json.loads((tmp_path / "points.geojson").read_bytes())["features"]
    assert (point["properties"]["id"], point["properties"]["point_level"]) == ("005", "city")
    assert point["geometry"]["coordinates"] == pytest.approx([112.45, 34.65], abs=0.2)
    named = json.loads((tmp_path / "named.geojson").read_bytes())["features"]
    counts = {each["properties"]["city"]: each["properties"]["articles"] for each in named}
    assert counts == {"郑州市": 1, "开封市": 0, "洛阳市": 1}
    assert "洛阳一夜难眠" in (tmp_path / "floods.html").read_text(encoding="utf-8")
