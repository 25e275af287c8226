import pandas as pd
import pytest

from mainloc_core import locate

ALIASES = """name,place,latitude,longitude
TCL蓝鲸厂,柯桥,30.1,120.5
东方红大院,110105,,
滨海新区,茂名,,
"""


@pytest.fixture
def aliases(tmp_path):
    (tmp_path / "aliases.csv").write_text(ALIASES, encoding="utf-8")
    return tmp_path / "aliases.csv"


@pytest.mark.parametrize("model", ["default", "paper"])
def test_an_alias_is_the_locality_as_its_file_spells_it(aliases, model):
    texts = ["ｔｃｌ藍鯨廠昨日复工。", "东方红大院昨日停水。"]
    rows = locate(texts, aliases=aliases, model=model)
    assert list(rows["locality"]) == ["TCL蓝鲸厂", "东方红大院"]
    assert list(rows["point_level"]) == ["locality", "county"]
    assert list(rows.loc[0, ["latitude", "longitude"]]) == [30.1, 120.5]


def test_an_alias_is_no_locality_of_another_place(aliases):
    row = locate("天津滨海新区昨日举办马拉松。", aliases=aliases).iloc[0]
    assert row["province"] == "天津市"
    assert pd.isna(row["locality"])
