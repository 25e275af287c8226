import msgspec
import pandas as pd
import pytest

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.gazetteer.places import load_places

KEQIAO = "浙江省/绍兴市/柯桥区"


def saved(folder, text):
    (folder / "names.csv").write_text(text, encoding="utf-8")
    return folder / "names.csv"


def test_own_names_hold_labels_and_survive_json(tmp_path):
    file = saved(tmp_path, "name,place\n藍鯨紡織廠,绍兴柯桥区\n洛阳铲,ignore\nWWW.Ex.com,美国\n")
    own = OwnNames.read(aliases=file, outlets=file, home="330600")
    assert dict(own.aliases) == {"藍鯨紡織廠": KEQIAO, "洛阳铲": None, "WWW.Ex.com": "F:US"}
    assert own.alias_numbers().keys() == {"蓝鲸纺织厂", "洛阳铲", "www.ex.com"}
    assert dict(own.outlets) == {"蓝鲸纺织厂": KEQIAO, "洛阳铲": "-", "ex.com": "F:US"}
    assert own.home == "浙江省/绍兴市"
    assert {msgspec.json.decode(msgspec.json.encode(own), type=OwnNames)} == {own}


@pytest.mark.parametrize(
    "text",
    [
        "蓝鲸纺织厂\t330603\n",
        "# 注释\n蓝鲸纺织厂,浙江,绍兴,柯桥\n\n",
        "备注,地点,名称\n老厂,柯桥,蓝鲸纺织厂\n",
        "名称,省,市,县,备注\n蓝鲸纺织厂,浙江,绍兴,柯桥,老厂\n",
        "蓝鲸纺织厂，柯桥\n",
    ],
)
def test_a_table_may_be_laid_out_in_several_ways(tmp_path, text):
    assert OwnNames.read(saved(tmp_path, text)).aliases == (("蓝鲸纺织厂", KEQIAO),)


@pytest.mark.parametrize(
    "text",
    [
        "蓝鲸纺织厂,330603,30.08,120.49\n",
        "蓝鲸纺织厂，浙江，绍兴，柯桥，３０.０８，120.49\n",
        "经度,纬度,名称,地点,编号\n120.49,30.08,蓝鲸纺织厂,柯桥,7\n",
        "name,Latitude,Longitude,where\n蓝鲸纺织厂,30.08,120.49,柯桥\n",
    ],
)
def test_an_alias_may_give_a_point(tmp_path, text):
    spot = OwnNames.read(saved(tmp_path, text)).spots()["蓝鲸纺织厂"]
    assert (load_places()[spot.place].path, spot.point) == (KEQIAO, (30.08, 120.49))


def test_only_the_name_of_a_spot_is_a_spot(tmp_path):
    own = OwnNames.read(saved(tmp_path, "朝阳区,110105\n洛阳铲,ignore\n甲乙,无地域\n虎门,东莞\n"))
    assert list(own.spots()) == ["虎门"]
    assert own.spots()["虎门"].point == pytest.approx((22.82, 113.67), abs=0.05)


def test_an_alias_is_sought_without_its_spaces_as_the_text_is_read(tmp_path):
    assert list(OwnNames.read(saved(tmp_path, "Blue Whale 厂,柯桥\n")).alias_numbers()) == [
        "bluewhale厂"
    ]


def test_a_name_to_ignore_is_not_taken_for_a_header(tmp_path):
    assert OwnNames.read(saved(tmp_path, "来源,ignore\n")).aliases == (("来源", None),)


def test_a_workbook_is_read_with_all_its_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "names.xlsx") as book:
        for name, place in [("蓝鲸纺织厂", 330603), ("东方红大院", 110105)]:
            table = pd.DataFrame({"名称": [name], "地点": [place]})
            table.to_excel(book, sheet_name=name, index=False)
    own = OwnNames.read(tmp_path / "names.xlsx")
    assert dict(own.aliases) == {"蓝鲸纺织厂": KEQIAO, "东方红大院": "北京市/朝阳区"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("甲厂,柯桥\n乙厂,鼓楼区\n", "row 2: 鼓楼区 may be .*福州"),
        ("甲厂,柯乔区\n", "row 1: there is no place 柯乔区; the nearest are .*柯桥区"),
        ("甲厂,柯桥\n甲厂,义乌\n", "row 2: 甲厂 already has another place"),
        ("甲厂,柯桥\n乙厂,\n", "row 2: expected a name"),
        (
            "甲厂,柯桥,120.49,30.08\n",
            "row 1: latitude 120.49 and longitude 30.08 lie outside China",
        ),
        ("甲厂,美国,100,30\n", "row 1: .* outside the world"),
        ("甲厂,柯桥,30.08\n", "row 1: a point is a latitude and a longitude"),
        ("name,place,lat,lon\n甲厂,柯桥,nan,120\n", "row 2: a point is"),
        ("甲厂,柯桥,30,120\n甲厂,柯桥,30,121\n", "row 2: 甲厂 already has another place or point"),
    ],
)
def test_a_mistake_names_the_file_and_row(tmp_path, text, message):
    with pytest.raises(UsageError, match=f"names.csv: {message}"):
        OwnNames.read(saved(tmp_path, text))


def test_a_home_must_be_one_place():
    with pytest.raises(UsageError, match="--home: 朝阳区 may be"):
        OwnNames.read(home="朝阳区")
