import csv
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from mainloc_core import MainlocError, count, export
from mainloc_core.analysis import exporting, writers
from pipelines.command import Exit
from tests.folders import folder_of, mainloc, row
from tests.support import extract, json_lines, news, save

KEPT = ["正文", "省份", "2nd in"]
AWKWARD = [
    "=1+1",
    "@SUM(A1)",
    " -1+cmd",
    "<r><t>x</t></r>",
    'a "b",\nc\x07',
    "http://a.example",
    "𠮷",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [
        row("思明区", "2024-03-01 08:30:15", id="007", title="老街", 正文="长" * 33_000, 省份="闽"),
        row("F:US", "1899-01-01", id="4912345678901234567", **{"2nd in": "-3.5"}),
        *(row("-", None, id=f"t{n}", title=title) for n, title in enumerate(AWKWARD)),
    ]
    return folder_of(tmp_path_factory.mktemp("exporting") / "out", rows, KEPT)


def test_in_a_workbook_text_stays_text(folder, tmp_path, caplog):
    export(folder, tmp_path / "a.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    cells = {
        each[0].value: dict(zip((c.value for c in header), each, strict=True)) for each in rows
    }
    titles = [cells[f"t{n}"]["title"] for n in range(len(AWKWARD))]
    assert [openpyxl.utils.escape.unescape(cell.value) for cell in titles] == AWKWARD
    assert {cell.data_type for cell in titles} == {"s"}
    assert str(cells["007"]["published"].value) == "2024-03-01 08:30:15"
    assert (cells["007"]["code"].value, cells["007"]["confidence"].value) == ("350203", 0.9)
    assert cells["4912345678901234567"]["published"].value.startswith(
        ("1899-01-01", "1898-12-31T23:59", "1898-12-31 23:59")
    )
    assert len(cells["007"]["正文"].value) == 32_767
    assert "which cut 1" in caplog.text


def test_csv_keeps_excel_from_running_a_text_or_rounding_an_id(folder, tmp_path):
    export(folder, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {each["id"]: each for each in csv.DictReader(file)}
    guarded = [f"'{title}" for title in AWKWARD[:3]]
    assert [rows[f"t{n}"]["title"] for n in range(len(AWKWARD))] == guarded + AWKWARD[3:]
    assert (rows["007\t"]["published"], rows["007\t"]["code"]) == ("2024-03-01 08:30:15", "350203")
    assert rows["4912345678901234567\t"]["2nd in"] == "-3.5"


def test_stata_gets_what_pandas_does(folder, tmp_path):
    frame = export(folder, tmp_path / "a.dta").rename(columns={"2nd in": "v_2nd_in"})
    read = pd.read_stata(tmp_path / "a.dta")
    assert list(read.columns) == list(frame.columns)
    for name in ("id", "title", "正文", "code", "v_2nd_in"):
        assert read[name].tolist() == frame[name].fillna("").tolist()
    for name in ("published", "latitude", "source_row", "corrected"):
        pd.testing.assert_series_equal(read[name].astype(frame[name].dtype), frame[name])


@pytest.mark.parametrize(("period", "first"), [("month", "2024-02-01"), ("day", "2024-02-29")])
def test_a_panel_has_statas_own_periods(folder, tmp_path, period, first):
    count(folder, period, since="2024-02-29", until=2024, output=tmp_path / "a.dta", lang="zh")
    period, articles, _ = (column for _, column in pd.read_stata(tmp_path / "a.dta").items())
    assert (period[0], pd.isna(articles[0]), articles[1]) == (pd.Timestamp(first), True, 1)


def test_a_map_has_longitude_first_and_says_what_has_no_point(folder, tmp_path, caplog):
    export(folder, tmp_path / "a.geojson", match="[^-.35]")
    (point,) = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert point["geometry"]["coordinates"] == pytest.approx([118.1, 24.5], abs=0.2)
    assert point["properties"]["published"] == "2024-03-01T08:30:15+08:00"
    assert (point["properties"]["id"], point["properties"]["省份"]) == ("007", "闽")
    assert f"no point: {len(AWKWARD)} articles" in caplog.text


def test_a_kept_column_is_never_taken_for_ours(folder):
    first = export(folder, within="厦门", lang="zh").iloc[0]
    assert first[["编号", "省份", "input_省份", "导出时地点"]].tolist() == [
        *("007", "福建省", "闽", "福建省/厦门市/思明区")
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.xlsx", pd.read_excel),
        ("a.csv", pd.read_csv),
        ("a.dta", pd.read_stata),
        ("a.geojson", lambda path: json.loads(path.read_bytes())["features"]),
    ],
)
def test_a_choice_of_nothing_is_a_sound_file(folder, tmp_path, capsys, name, read):
    printed = mainloc(capsys, "export", folder, "--since", 2025, "--output", tmp_path / name)
    assert f"{name}: 0 rows" in printed.out
    assert "The folder runs from 1899-01-01 to 2024-03-01" in printed.err
    assert len(read(tmp_path / name)) == 0


def test_a_sample_is_seeded_and_fair_and_ignores_the_order_of_files(tmp_path):
    rows = [row("义乌市" if n % 4 else "洛阳市", id=str(n), source_row=1) for n in range(400)]
    one, other = folder_of(tmp_path / "one", rows), folder_of(tmp_path / "other", rows[::-1])
    sample = export(one, sample=100)
    assert sample["id"].nunique() == 100
    assert 15 < (sample["city"] == "洛阳市").sum() < 35
    assert export(other, sample=10)["id"].tolist() == sample["id"][:10].tolist()
    assert len(set(export(one, sample=100, seed=1)["id"]) & set(sample["id"])) < 40
    assert len(export(one, sample=1000, within="河南")) == 100


def test_a_sample_favours_rows_with_a_place_and_its_weights_undo_that(tmp_path):
    folder = folder_of(tmp_path / "out", [row("义乌市" if n < 100 else "-") for n in range(400)])
    sample = export(folder, sample=40)
    assert sample.groupby("scope")["weight"].agg(["size", "sum"]).to_numpy().tolist() == [
        *([20, 100], [20, 300])
    ]
    assert set(sample["scope"][:2]) == {"domestic", "none"}
    assert export(folder, sample=5, within="河南").empty


def test_a_sample_has_each_articles_own_text_or_none(tmp_path, caplog):
    stories = [news(n) for n in range(6)]
    save(tmp_path / "news/a.jsonl", stories[:2])
    save(tmp_path / "news/gone.jsonl", stories[2:3])
    save(tmp_path / "news/reused.jsonl", stories[3:4])
    with zipfile.ZipFile(tmp_path / "news/b.zip", "w") as archive:
        for each in stories[4:]:
            archive.writestr(f"{each['id']}.jsonl", json_lines([each]))
    extract(tmp_path / "news", tmp_path / "out")
    (tmp_path / "news/gone.jsonl").unlink()
    save(tmp_path / "news/reused.jsonl", [news(9, id="3")])
    bodies = export(tmp_path / "out", sample=6).set_index("id")["body"]
    assert bodies.dropna().to_dict() == {e["id"]: e["body"] for e in stories if e["id"] not in "23"}
    assert "lacks the text of 2 articles" in caplog.text


def test_a_sample_does_not_give_a_row_the_text_of_a_later_bulletin(tmp_path):
    for hour, town in (("09", "厦门市"), ("15", "洛阳市")):
        bulletin = news(1, town, published=f"2024-08-01 {hour}:00")
        extract(save(tmp_path / "feed.jsonl", [bulletin]), tmp_path / "out")
    bodies = export(tmp_path / "out", sample=2).set_index("city")["body"]
    assert bodies.dropna().to_dict() == {"洛阳市": bulletin["body"]}


def test_only_a_web_address_is_a_link(tmp_path):
    web = ["https://a.example/x?q=1&r=污#top", "HTTP://b.example"]
    others = [
        "javascript:alert(1)",
        "file:///etc/passwd",
        "external:a.exe",
        "http://a.example/" + "x" * 3000,
    ]
    folder = folder_of(tmp_path / "out", [row("-", url=url) for url in web + others])
    export(folder, tmp_path / "a.xlsx")
    columns = openpyxl.load_workbook(tmp_path / "a.xlsx").active.columns
    cells = next(cells for header, *cells in columns if header.value == "url")
    assert [cell.value for cell in cells] == web + others
    assert [cell.value for cell in cells if cell.hyperlink] == web


def test_an_office_gets_a_short_sheet_in_chinese(tmp_path):
    rows = [
        row("F:US", topics="贸易", excerpt="美国加征关税。", point_level="country", 区划代码="1")
    ]
    folder = folder_of(tmp_path / "out", rows, ["区划代码"], topics=["贸易"], excerpts=True)
    short = export(folder, tmp_path / "a.csv", lang="zh")
    assert " ".join(short.columns) == (
        "编号 发布时间 标题 省份 城市 区县 国家 置信度 摘录 媒体 主题 链接 "
        "input_区划代码 来源文件 来源行号 导出时地点"
    )
    whole = export(folder, tmp_path / "a.csv", lang="zh", all_columns=True).iloc[0]
    assert whole[["范围", "国家", "已更正", "坐标级别"]].tolist() == ["国外", "美国", "否", "国家"]


def test_a_map_says_how_many_points_are_whole_provinces(tmp_path, caplog):
    rows = [row("河南省", point_level="province"), row("洛阳市", point_level="city")]
    export(folder_of(tmp_path / "out", rows), tmp_path / "a.geojson")
    assert "1 of the points stand for a whole province" in caplog.text


def test_more_rows_than_a_sheet_holds_are_refused(folder, tmp_path, monkeypatch, capsys):
    for module in (writers, exporting):
        monkeypatch.setattr(module, "MOST_XLSX_ROWS", 5)
    sheet = tmp_path / "a.xlsx"
    assert len(export(folder, sheet, sample=5)) == 5
    before = sheet.read_bytes()
    for command in ("export", "count"):
        told = mainloc(capsys, command, folder, "--output", sheet, code=Exit.USAGE).err
        assert "and a sheet holds 5; choose fewer" in told
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_wrong_destination_says_why(folder, tmp_path):
    for output, message in [
        (tmp_path / "a.xls", "give one of .xlsx, .csv, .dta, .geojson"),
        (folder / "a.csv", "write it elsewhere"),
        (tmp_path, "is a folder"),
    ]:
        with pytest.raises(MainlocError, match=message):
            export(folder, output)
