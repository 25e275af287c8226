import pytest
from hypothesis import given
from hypothesis import strategies as st

from mainloc_core.gazetteer.outlets import Outlets
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.gazetteer.places import load_places


def region(outlet, **own):
    return load_places()[Outlets(OwnNames(**own)).place_of(outlet)].name


@pytest.mark.parametrize(
    ("outlet", "name"),
    [
        ("潍坊晚报", "潍坊市"),
        ("寻乌县融媒体中心", "寻乌县"),
        ("来源：“宝鸡发布”微信公众号", "宝鸡市"),
        ("平安义乌", "义乌市"),
        ("深圳光明", "光明区"),
        ("光明发布", "光明区"),
        ("吉林日报", "吉林省"),
        ("连江发布", "连江县"),
        ("荔枝新闻", "江苏省"),
        ("三立新聞網", "台湾省"),
        ("廈門日報", "厦门市"),
        ("大众网·潍坊", "潍坊市"),
        ("中新网浙江", "浙江省"),
        ("人民网-江西频道", "江西省"),
        ("www.huzhou.gov.cn", "湖州市"),
        ("fgw.nanjing.gov.cn", "南京市"),
        ("HTTPS://www.changzhi.gov.cn:443/zwgk/1.html?a=1", "长治市"),
        ("www.suzhou.gov.cn", "苏州市"),
        ("www.ahjinzhai.gov.cn", "金寨县"),
        ("weifang.dzwww.com", "潍坊市"),
        ("js.people.com.cn", "江苏省"),
        ("www.example.org.hk", "香港特别行政区"),
    ],
)
def test_a_local_outlet_gives_its_region_whatever_the_home(outlet, name):
    assert region(outlet) == region(outlet, home="云南省") == name


@pytest.mark.parametrize(
    "outlet",
    [
        "人民日报",
        "新华社",
        "光明网",
        "中国教育报",
        "上海证券报",
        "纽约时报",
        "www.gov.cn",
        "news.cn",
    ],
)
def test_a_national_or_foreign_outlet_is_nowhere_even_at_home(outlet):
    assert region(outlet) == region(outlet, home="云南省") == "无地域"


@pytest.mark.parametrize(
    "outlet", [None, "", " ", "今日头条", "阿里巴巴", "合作伙伴", "mp.weixin.qq.com", "example.com"]
)
def test_an_outlet_that_says_nothing_is_at_home(outlet):
    assert (region(outlet), region(outlet, home="云南省")) == ("无地域", "云南省")


def test_the_home_settles_namesakes():
    assert region("鼓楼区人民政府") == "无地域"
    outlets = Outlets(OwnNames(home="福建省"))
    assert load_places()[outlets.place_of("鼓楼区人民政府")].path == "福建省/福州市/鼓楼区"


@pytest.mark.parametrize(
    ("outlet", "name"),
    [
        ("蓝鲸周报", "绍兴市"),
        ("《蓝鲸周报》客户端", "绍兴市"),
        ("http://news.lanjing.example/1", "绍兴市"),
        ("新京报", "无地域"),
    ],
)
def test_the_users_own_outlets_come_first(outlet, name):
    own = (("lanjing.example", "浙江省/绍兴市"), ("新京报", "-"), ("蓝鲸周报", "浙江省/绍兴市"))
    assert region(outlet, outlets=own, home="云南省") == name


@given(st.lists(st.sampled_from([*"./:@ 网市\ud800", "gov", "cn", "www", "北京", "来源"])))
def test_any_text_gives_a_place(parts):
    assert 0 <= Outlets(OwnNames()).place_of("".join(parts)) < len(load_places())


def test_a_links_host_speaks_only_where_the_outlet_does_not():
    outlets, link = Outlets(OwnNames()), "http://www.panzhihua.gov.cn/a/1.shtml"
    city = outlets.place_of("攀枝花日报")
    assert outlets.place_of(None, link) == outlets.place_of("本站", link) == city
    assert outlets.place_of("金华日报", link) == outlets.place_of("金华日报") != city
