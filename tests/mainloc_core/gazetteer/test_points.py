import pytest

from mainloc_core.gazetteer.places import load_places
from mainloc_core.gazetteer.points import spot_named


@pytest.mark.parametrize(
    ("name", "place", "point"),
    [
        ("芝加哥", "F:US", (41.85, -87.65)),
        ("圣地亚哥", "F:US", (32.72, -117.16)),
        ("圣地亚哥", "F:CL", (-33.46, -70.65)),
        ("虎门镇", "广东省/东莞市", (22.82, 113.67)),
        ("虎门", "广东省/东莞市", (22.82, 113.67)),
        ("加格达奇区", "黑龙江省/大兴安岭地区", (50.42, 124.12)),
        ("松岭", "黑龙江省/大兴安岭地区", (50.79, 124.30)),
        ("故宫", "北京市/东城区", (39.92, 116.39)),
        ("故宫", "北京市", (39.92, 116.39)),
        ("旺角", "香港特别行政区", (22.32, 114.17)),
        ("板桥区", "台湾省/新北市", (25.01, 121.46)),
    ],
)
def test_a_spot_has_a_point_in_each_place_that_holds_it(name, place, point):
    number = load_places().number[place]
    assert spot_named(name, number).point == pytest.approx(point, abs=0.05)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("特朗普", "F:US"),
        ("英镑", "F:GB"),
        ("美国", "F:US"),
        ("新京报", "北京市"),
        ("本港", "香港特别行政区"),
        ("北市府", "台湾省/台北市"),
        ("义乌", "浙江省/金华市"),
        ("故宫", "上海市"),
    ],
)
def test_other_names_are_no_localities(name, place):
    number = load_places().number[place]
    assert spot_named(name, number) is None


def test_a_name_that_many_townships_of_a_place_share_has_no_point():
    henan = load_places().number["河南省"]
    assert spot_named("城关镇", henan) == ("城关镇", henan, None)
