import openpyxl
import pandas as pd
import pytest

from mainloc_core import MainlocError, export
from mainloc_core.analysis.corrections import read_corrections
from mainloc_core.analysis.place_cells import mended_area, place_of_columns
from mainloc_core.archive.dates import read_date
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import load_places
from tests.folders import folder_of, row


def corrections_in(path):
    return [(each.row, each.id, load_places()[each.place].path) for each in read_corrections(path)]


@pytest.mark.parametrize(
    ("columns", "path"),
    [
        (("吉林", "", "", ""), "吉林省"),
        (("", "吉林", "", ""), "吉林省/吉林市"),
        (("吉林", "吉林市", "", "CN"), "吉林省/吉林市"),
        (("北京", "北京", "朝阳", ""), "北京市/朝阳区"),
        (("北京市", "市辖区", "朝阳区", ""), "北京市/朝阳区"),
        (("湖北", "仙桃", "", "中国"), "湖北省/仙桃市"),
        (("四川省", "资阳市", "简阳市", ""), "四川省/成都市/简阳市"),
        (("浙江", "-", "-", ""), "浙江省"),
        (("台湾省", "台北市", "", "TW"), "台湾省/台北市"),
        (("", "", "", "HK"), "香港特别行政区"),
        (("", "", "", "美国"), "国外/美国"),
        (("国外", "", "", "us"), "国外/美国"),
        (("国外", "", "", ""), "国外"),
        (("无", "", "", ""), "无地域"),
        (("", "", "", ""), "无地域"),
    ],
)
def test_plain_columns_name_a_place(columns, path):
    assert load_places()[place_of_columns(*columns)].path == path


def test_every_place_is_read_back_from_its_own_columns():
    for number in range(len(load_places())):
        cells = {
            name: value or ""
            for name, value in load_places().table.slice(number, 1).to_pylist()[0].items()
        }
        assert mended_area(cells, load_places().areas[number]).number == number
        assert (
            place_of_columns(*map(cells.get, ("province", "city", "county", "country"))) == number
        )


@pytest.mark.parametrize(
    ("exported", "changes", "path"),
    [
        ("义乌市", {"city": "金华"}, "浙江省/金华市/义乌市"),
        ("义乌市", {"city": "杭州"}, "浙江省/杭州市"),
        ("义乌市", {"city": " 苏州 "}, "江苏省/苏州市"),
        ("义乌市", {"county": "昆山"}, "江苏省/苏州市/昆山市"),
        ("义乌市", {"province": "江苏"}, "江苏省"),
        ("义乌市", {"county": ""}, "浙江省/金华市"),
        ("义乌市", {"city": ""}, "浙江省"),
        ("义乌市", {"province": "", "city": "", "county": ""}, "无地域"),
        ("义乌市", {"province": "无地域"}, "无地域"),
        ("义乌市", {"province": "国外"}, "国外"),
        ("义乌市", {"province": "日本"}, "国外/日本"),
        ("义乌市", {"country": "us"}, "国外/美国"),
        ("义乌市", {"country": "中国"}, "浙江省/金华市/义乌市"),
        ("义乌市", {"country": ""}, "浙江省/金华市/义乌市"),
        ("义乌市", {"code": "320500"}, "江苏省/苏州市"),
        ("义乌市", {"scope": "none"}, "无地域"),
        ("义乌市", {"city": "福建厦门思明"}, "福建省/厦门市/思明区"),
        ("南京市", {"county": "鼓楼"}, "江苏省/南京市/鼓楼区"),
        ("南京市/鼓楼区", {"city": "福州"}, "福建省/福州市/鼓楼区"),
        ("北京市/朝阳区", {"province": "辽宁", "city": "朝阳"}, "辽宁省/朝阳市"),
        ("北京市", {"province": "河北"}, "河北省"),
        ("F:US", {"city": "厦门"}, "福建省/厦门市"),
        ("F:US", {"country": "法国"}, "国外/法国"),
        ("F:US", {"country": ""}, "国外"),
        ("台北市", {"city": "厦门"}, "福建省/厦门市"),
        ("-", {"city": "洛阳"}, "河南省/洛阳市"),
        ("义乌市", {"country": "中国", "scope": "国内", "city": ""}, "浙江省"),
        ("F:US", {"country": "美国", "city": "厦门"}, "福建省/厦门市"),
        ("台北市", {"country": "中国台湾"}, "台湾省/台北市"),
    ],
)
def test_what_was_changed_overrules_what_was_left(exported, changes, path):
    place = place_named(exported)
    cells = {name: value or "" for name, value in row(exported).items()}
    assert mended_area(cells | changes, load_places().areas[place]).path == path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [row("义乌市", id="007", docid="x", 省="浙"), row("洛阳市", id="=8"), row("-", id="9")]
    return folder_of(tmp_path_factory.mktemp("corrections") / "out", rows, ["docid", "省"])


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_only_the_mended_rows_of_a_workbook_are_corrections(folder, tmp_path, lang):
    path = tmp_path / "a.xlsx"
    export(folder, path, lang=lang)
    assert corrections_in(path) == []
    book = openpyxl.load_workbook(path)
    book.active["E2"] = "苏州"
    book.active.insert_rows(1)
    book.active["A1"] = "三月核对"
    book.active.append(["核对完毕"])
    book.save(path)
    assert corrections_in(path) == [(3, "007", "江苏省/苏州市")]
    assert read_corrections(path)[0][3:] == ("/news.jsonl", 1, None, read_date("2024-03-01"), None)


def test_a_csv_file_is_read_as_excel_in_china_saves_it(folder, tmp_path):
    path = tmp_path / "a.csv"
    export(folder, path, lang="zh")
    pd.read_csv(path).to_csv(tmp_path / "through_pandas.csv")  # codes become 330782.0
    assert corrections_in(tmp_path / "through_pandas.csv") == []
    sheet = pd.read_csv(path, dtype=str).assign(城市="苏州")
    sheet[:2].to_csv(path, index=False, encoding="gbk", lineterminator="\r\n")
    assert corrections_in(path) == [(2, "007", "江苏省/苏州市"), (3, "=8", "江苏省/苏州市")]


def test_every_row_of_a_plain_table_is_a_correction(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(
        "ID,Province,City,County\n1,,义乌\n2,无地域,,\n1,浙江,金华,义乌\n", encoding="utf-8"
    )
    assert corrections_in(path) == [(2, "1", "浙江省/金华市/义乌市"), (3, "2", "无地域")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,city\n1,厦门\n2,夏门市", "row 3: there is no place 夏门市"),
        ("id,county\n1,鼓楼区", "row 2: 鼓楼区 may be 江苏省/南京市/鼓楼区 or "),
        ("id,province,city\n1,浙江,苏州", "row 2: .*浙江/苏州"),
        ("id,country\n1,中国", "row 2: 中国 needs a province"),
        ("id,city\n1,厦门\n1,福州", "row 3: row 2 gives the id 1 another place"),
        ("id,province,city\n1,,\n2,,厦门\n3,-,-", "row 2, row 4: no place is given"),
        ("id,province,city,exported_place\n1,,厦门市,福建省/厦门市", "row 2: no place is given"),
        ("id,city\n,厦门", "row 2: it has no id"),
        ("title,city\n老街,厦门", "has no header with the columns id and"),
        ("id,city,boundaries\n1,莱芜市,2010", "export it without --boundaries"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    with pytest.raises(MainlocError, match=f"a.csv.*{message}"):
        read_corrections(tmp_path / "a.csv")
