import pytest

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.boundaries import areas_of_year, nearest_year, recode
from mainloc_core.gazetteer.history import FIRST_YEAR, LAST_YEAR, load_history, name_years
from mainloc_core.gazetteer.places import load_places


@pytest.mark.parametrize(
    ("code", "former_name", "path", "old_code", "city_code"),
    [
        ("510185", None, "四川省/资阳市/简阳市", "512081", "512000"),
        ("220184", None, "吉林省/四平市/公主岭市", "220381", "220300"),
        ("340281", "巢湖市", "安徽省/巢湖市/无为县", "341422", "341400"),
        ("340281", None, "安徽省/巢湖市/无为县", "341422", "341400"),
        ("370100", "莱芜市", "山东省/莱芜市", "371200", "371200"),
        ("370116", "莱芜市", "山东省/莱芜市", "371200", "371200"),
        ("370116", "莱城区", "山东省/莱芜市/莱城区", "371202", "371200"),
        ("340181", "居巢区", "安徽省/巢湖市/居巢区", "341402", "341400"),
        ("110101", "崇文区", "北京市/崇文区", "110103", "110000"),
        ("370211", "胶南", "山东省/青岛市/胶南市", "370284", "370200"),
        ("330100", "江干区", "浙江省/杭州市/江干区", "330104", "330100"),
        ("500157", "渝北区", "重庆市/渝北区", "500112", "500000"),
        ("360483", None, "江西省/九江市/星子县", "360427", "360400"),
        ("440309", None, "广东省/深圳市/宝安区", "440306", "440300"),
        ("460400", None, "海南省/儋州市", "469003", "469003"),
        ("330782", "不相干", "浙江省/金华市/义乌市", "330782", "330700"),
        # These are names of today's counties, but in 2010 they meant the prefectures.
        ("340181", None, "安徽省/巢湖市", "341400", "341400"),
        ("370116", None, "山东省/莱芜市", "371200", "371200"),
    ],
)
def test_a_story_of_2010_goes_to_the_unit_that_it_named(
    code, former_name, path, old_code, city_code
):
    unit = recode(code, former_name, 2010, published=2010)
    assert (unit.path, unit.code, unit.city_code) == (path, old_code, city_code)


@pytest.mark.parametrize(
    ("code", "former_name", "published", "year", "path"),
    [
        # Made of several units of that year.
        ("120116", None, 2020, 2005, "天津市"),
        ("120116", "塘沽", 2020, 2005, "天津市/塘沽区"),
        ("320508", None, None, 2010, "江苏省/苏州市"),
        ("640500", None, 2020, 2000, "宁夏回族自治区"),
        ("110101", None, 2020, 2009, "北京市"),
        ("110101", None, 2008, 2009, "北京市/东城区"),
        ("110101", None, None, 2009, "北京市/东城区"),
        # A city that grew is the same city.
        ("340100", None, 2020, 2010, "安徽省/合肥市"),
        ("500000", None, None, 1990, "四川省/重庆市"),
        ("420600", "襄樊", 2005, 2005, "湖北省/襄樊市"),
        # 株洲's districts were renamed, and two of them swapped codes.
        ("430203", None, 2020, 1995, "湖南省/株洲市/南区"),
        ("430204", None, 2020, 1995, "湖南省/株洲市/北区"),
        ("460000", None, 2020, 1985, "广东省"),
        # Names that meant something else when they were written.
        ("340181", None, 2020, 2010, "安徽省/巢湖市/居巢区"),
        ("321200", None, 1990, 1990, "江苏省/扬州市/泰州市"),
        ("321200", None, 2020, 1990, "江苏省/扬州市"),
        # Boundaries later than the story.
        ("110101", "崇文区", 2009, 2010, "北京市/东城区"),
        ("340181", None, 2010, 2020, "安徽省/合肥市/巢湖市"),
        ("370100", "莱芜市", 2010, 2020, "山东省/济南市"),
        ("330100", "江干区", 2010, 2023, "浙江省/杭州市"),
        ("340000", "巢湖地区", 1995, 2010, "安徽省/巢湖市"),
        ("320613", None, 1985, 2010, "江苏省/南通市/崇川区"),
    ],
)
def test_recoding_says_only_what_is_sure(code, former_name, published, year, path):
    assert recode(code, former_name, year, published).path == path


@pytest.mark.parametrize(("code", "year"), [(None, 2010), ("710000", 2010), ("330782", None)])
def test_some_rows_stay_as_they_are(code, year):
    assert recode(code, None, year) is None


@pytest.mark.parametrize(("year", "published"), [(1980, None), (1990, 2020), (2010, 1985)])
def test_every_place_goes_to_a_unit_of_that_year(year, published):
    mainland = [unit.code for unit in areas_of_year() if unit.code in load_history().by_code]
    assert {recode(code, None, year, published) for code in mainland} <= set(areas_of_year(year))


def test_the_history_ends_in_the_current_table():
    """If this fails, scripts/build_history.py was not run after the gazetteer was rebuilt."""
    mainland = [unit for unit in areas_of_year() if unit.province_code < "710000"]
    assert [recode(unit.code, None, LAST_YEAR) for unit in mainland] == mainland
    assert len(load_history().in_year(LAST_YEAR)) == len(mainland)


@pytest.mark.parametrize("year", [FIRST_YEAR - 1, LAST_YEAR + 1, "2010", 2010.5])
def test_a_year_without_a_table_is_refused(year):
    with pytest.raises(UsageError, match=f"from {FIRST_YEAR} to {LAST_YEAR}"):
        areas_of_year(year)


def test_the_nearest_table_serves_any_publication():
    assert [nearest_year(year) for year in (1950, 2010, 2100)] == [FIRST_YEAR, 2010, LAST_YEAR]


def test_a_county_level_city_has_the_standard_code_of_each_year():
    codes = [recode("320583", None, year).code for year in (1988, 1989, 1990, 1994)]
    assert codes == ["320523", "329012", "320583", "320583"]


@pytest.mark.parametrize(
    ("name", "path", "years"),
    [
        ("崇文区", "北京市/东城区", (0, 2010)),
        ("襄樊", "湖北省/襄阳市", (0, 2010)),
        ("胶南市", "山东省/青岛市/黄岛区", (1990, 2012)),
        ("义乌市", "浙江省/金华市/义乌市", (1988, 9999)),
        ("解放区", "河南省/焦作市/解放区", None),
        ("义乌", "浙江省/金华市/义乌市", None),
        ("滨海", "天津市/滨海新区", (2009, 9999)),
    ],
)
def test_a_name_has_the_years_in_which_it_stood_for_a_place(name, path, years):
    assert name_years().get((name, load_places().number[path])) == years
