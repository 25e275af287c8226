import pandas as pd
import pytest

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.places import load_places
from mainloc_core.gazetteer.tables import complete, divisions, with_boundaries


@pytest.mark.parametrize("year", [None, 1980, 1997, 2010, 2025])
def test_divisions_form_a_tree_with_unique_codes(year):
    table = divisions(year=year)
    assert table.dtypes.to_dict() == divisions().dtypes.to_dict()
    assert list(table) == list(divisions())
    assert (table["level"] == "province").sum() == (32 if year == 1980 else 34)
    assert (table["province"] == "台湾省").sum() == 1 + 22
    assert table["code"].dropna().is_unique
    assert table["parent_code"].dropna().isin(table["code"]).all()
    assert table["city_code"].dropna().isin(table["code"]).all()


def test_a_row_has_its_codes_pinyin_and_seat():
    row = divisions().set_index("path").loc["浙江省/金华市/义乌市"]
    codes = row[["province_code", "city_code", "county_code", "parent_code"]]
    assert list(codes) == ["330000", "330700", "330782", "330700"]
    assert (row["pinyin"], round(row["latitude"]), round(row["longitude"])) == ("Yiwu", 29, 120)


def test_divisions_spell_places_as_the_output_does():
    names = ["path", "province", "city", "county", "city_code"]
    output = load_places().table.to_pandas().query("scope == 'domestic'").reset_index(drop=True)
    pd.testing.assert_frame_equal(divisions()[names], output[names], check_dtype=False)


def test_a_year_has_its_own_names_and_codes():
    table = divisions(year=2010).set_index("code")
    assert table.loc["512081", "path"] == "四川省/资阳市/简阳市"
    assert list(table.loc["341422", ["name", "short_name", "pinyin"]]) == [
        "无为县",
        "无为",
        "Wuwei",
    ]
    assert table.loc["420600", "latitude"] == complete("襄阳市")["latitude"].item()
    assert table.loc["371200", "name"] == "莱芜市"
    assert "510185" not in table.index
    mainland = table[table["province_code"] < "710000"]
    assert mainland["level"].value_counts().to_dict() == {
        "county": 2855,
        "city": 333,
        "province": 31,
    }


def test_a_year_out_of_range_is_an_error():
    with pytest.raises(UsageError, match="1979; give a year from 1980"):
        divisions(year=1979)


@pytest.fixture
def rows():
    frame = pd.DataFrame(
        [
            ("四川省", "成都市", "简阳市", "510185", "510100", None, "2010-05-01"),
            ("四川省", "成都市", "简阳市", "510185", "510100", None, "2020-05-01"),
            ("四川省", "成都市", "简阳市", "510185", "510100", None, None),
            ("山东省", "济南市", None, "370100", "370100", "莱芜市", "2010-05-01"),
            ("重庆市", "重庆市", "涪陵区", "500102", "500000", "涪陵市", "1975-05-01"),
            ("台湾省", "新北市", None, "710000", None, "台北县", "2005-05-01"),
            ("国外", None, None, None, None, None, "2010-05-01"),
        ],
        columns=["province", "city", "county", "code", "city_code", "former_name", "published"],
        index=[3, 3, 9, 1, 0, 7, 8],
    )
    frame["published"] = pd.to_datetime(frame["published"]).dt.tz_localize("Asia/Shanghai")
    return frame.astype({"province": "category"})


def column(frame, name):
    return frame[name].astype(object).fillna("-").tolist()


def test_rows_are_recoded_to_one_year(rows):
    before = rows.copy()
    recoded = with_boundaries(rows, 2010)
    assert column(recoded, "code") == [*["512081"] * 3, "371200", "500102", "710000", "-"]
    assert column(recoded, "city") == [*["资阳市"] * 3, "莱芜市", "重庆市", "新北市", "-"]
    assert list(recoded.index) == list(rows.index)
    pd.testing.assert_frame_equal(rows, before)


def test_rows_are_recoded_each_to_its_own_year(rows):
    recoded = with_boundaries(rows, "published")
    assert column(recoded, "city_code")[:5] == ["512000", "510100", "510100", "371200", "512300"]
    assert column(recoded, "province")[4:] == ["四川省", "台湾省", "国外"]


def test_rows_that_went_through_a_csv_file_are_recoded_alike(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    again = with_boundaries(pd.read_csv(tmp_path / "rows.csv"), "published")
    for name in ("province", "city", "county", "code", "city_code"):
        assert column(again, name) == column(with_boundaries(rows, "published"), name)


def test_the_year_is_that_in_china():
    rows = pd.DataFrame({"code": ["510185"], "published": [pd.Timestamp("2015-12-31 20:00Z")]})
    assert column(with_boundaries(rows, "published"), "code") == ["510185"]


def test_recoding_needs_only_the_code(rows):
    assert column(with_boundaries(rows[["code"]], 2010), "code")[3] == "370100"
    assert with_boundaries(rows.iloc[:0], 2010).empty
    with pytest.raises(UsageError, match="no column published"):
        with_boundaries(rows[["code"]], "published")
    with pytest.raises(UsageError, match="no boundaries for 'today'"):
        with_boundaries(rows, "today")
