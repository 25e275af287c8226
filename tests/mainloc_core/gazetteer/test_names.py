import pytest

from mainloc_core.gazetteer.names import crowded_names, known_names
from mainloc_core.gazetteer.places import load_places
from mainloc_core.text.folding import fold


def places_of(names, name):
    return {load_places()[number].name for number in names.get(fold(name), ())}


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("万柏林", "万柏林区"),
        ("碑林", "碑林区"),
        ("加格达奇", "大兴安岭地区"),
        ("万柏", ""),
        ("河南", "河南省"),
        ("中西區", "香港特别行政区 台南市"),
        ("中山區", "中山区 台北市 基隆市"),
        ("台北縣", "新北市"),
        ("板橋市", "新北市"),
        ("惠阳地区", "惠州市"),
        ("郧阳专区", "十堰市"),
        ("晋东南地区", "山西省"),
        ("遵义县", "播州区"),
        ("太湖", "太湖县 苏州市 无锡市 常州市 湖州市"),
        ("南城区", "东莞市 太原市"),
    ],
)
def test_a_name_has_all_its_readings(name, places):
    assert places_of(known_names(), name) == set(places.split())


def test_all_of_taiwans_cities_and_counties_have_districts():
    places = load_places()
    with_districts = {
        number
        for name, readings in known_names().items()
        for number in readings
        if name.endswith(("区", "乡")) and places[number].path.startswith("台湾省/")
    }
    assert len(with_districts) == 22


def test_a_township_with_many_namesakes_is_crowded_and_not_known():
    assert "城关镇" not in known_names()
    assert len(crowded_names()["城关镇"]) > 50


@pytest.mark.parametrize(("name", "place"), [("西乡", "宝安区"), ("永康", "台南市")])
def test_a_district_is_offered_under_the_name_of_a_county_elsewhere(name, place):
    assert place in places_of(crowded_names(), name) - places_of(known_names(), name)


def test_no_reading_is_both_known_and_crowded():
    known = known_names()
    assert not [n for n, extra in crowded_names().items() if extra.keys() & known.get(n, {}).keys()]
