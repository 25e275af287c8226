import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mainloc_core.gazetteer.boundaries import areas_of_year
from mainloc_core.gazetteer.completion import complete_as_published, readings_of_address
from mainloc_core.gazetteer.history import former_parents, load_history
from mainloc_core.gazetteer.places import Level, load_places

ADDRESSES = Path(__file__).parents[2] / "data" / "addresses.jsonl"
# Each case is an address, then the end of each path that it can mean.
KINDS = {
    "partial": """
        厦门思明区 思明区 | 廈門市思明區中山路1号 思明区 | 长春朝阳区 长春市/朝阳区 | 火星
        朝阳区 北京市/朝阳区 长春市/朝阳区 | 吉林 吉林省 吉林市 | 吉林吉林 吉林市
        延边州 延边朝鲜族自治州 | 济南市中区 济南市/市中区 | 济南市市中区 济南市/市中区
        广西省南宁市 南宁市 | 内蒙古省包头 包头市 | 苏州昆山区 昆山市 | 海淀中关村大街1号 海淀区
        台州路桥区 路桥区 | 唐山路北区 路北区 | 哈尔滨道里区 道里区 | 湖南永州道县 道县
        浙江省>杭州市>西湖区 杭州市/西湖区 | 浙江省，宁波市，北仑区 北仑区
        鼓楼区，南京市 南京市/鼓楼区 | 深圳市华侨城南山区 深圳市/南山区 | 承德市承德医学院 承德市
        荆州沙市区 沙市区 | 郑州上街 上街区 | 湖南长沙 长沙市 | 天津河北区 河北区
        青海海南州共和县 共和县 | 杭州市鼓楼区 杭州市
    """,
    "former parents": """
        资阳简阳石桥镇 简阳市 | 内江市简阳市 简阳市 | 安徽省六安市寿县 寿县 | 巢湖市庐江县 庐江县
        安徽省巢湖市和县历阳镇 和县 | 巢湖含山 含山县 | 莱芜市钢城区 钢城区 | 莱芜市莱城区 莱芜区
        山东省泰安市莱芜市 济南市 | 四川省重庆市 重庆市 | 四川省重庆市江津市 江津区
        四川涪陵 涪陵区 | 四川省万县市开县 开州区 | 广东省海口市 海口市 | 广东省文昌县 文昌市
        荆州市仙桃市 仙桃市 | 焦作市济源市 济源市 | 襄樊市随州市 曾都区 | 扬州市泰兴市 泰兴市
        淮阴市沭阳县 沭阳县 | 阜阳市蒙城县 蒙城县 | 固原市海原县 海原县 | 吴忠市中宁县 中宁县
        昌吉州米泉市 米东区 | 阿克苏地区阿拉尔市 阿拉尔市 | 巴音郭楞州铁门关市 铁门关市
        喀什图木舒克市 图木舒克市 | 伊犁州可克达拉市 可克达拉市 | 哈密市新星市 新星市
        伊犁州阿勒泰市 阿勒泰市 | 广东东方电器 广东省
    """,
    "former names": """
        襄樊 襄阳市 | 崇文区 东城区 | 江干区 杭州市 | 襄樊市襄阳区 襄州区 | 九江市庐山区 濂溪区
        遵义市遵义县 播州区 | 济宁市市中区 任城区 | 长沙市东区 芙蓉区 | 重庆市江北区 两江新区
        上海市南汇区惠南镇 浦东新区 | 青岛市胶南市 黄岛区 | 无锡市南长区 梁溪区 | 台北縣 新北市
        台北縣板橋市 新北市 | 巢湖市居巢区 巢湖市 | 大同市南郊区 大同市
    """,
    "old prefectures": """
        惠阳地区 惠州市 | 广东省惠阳地区东莞县 东莞市 | 郧阳地区 十堰市 | 昌潍地区 潍坊市
        惠民地区 滨州市 | 零陵地区 永州市 | 伊克昭盟 鄂尔多斯市 | 哲里木盟 通辽市
        达县地区 达州市 | 雁北地区怀仁县 怀仁市 | 晋东南地区高平县 高平市 | 南宁地区横县 横州市
        南宁地区大新县 大新县 | 柳州地区合山市 合山市 | 四川省涪陵地区南川县 南川区
        温江地区广汉县 广汉市 | 日喀则地区日喀则市 桑珠孜区 | 哈密地区哈密市 伊州区
        吐鲁番地区吐鲁番市 高昌区 | 昌都地区昌都县 卡若区 | 宁德地区宁德市 蕉城区
        海东地区乐都县 乐都区 | 徽州地区绩溪县 绩溪县 | 思茅地区思茅市 思茅区
        松花江地区五常县 五常市 | 巢湖地区无为县 无为市 | 贵州省毕节市 毕节市
    """,
    "placeholders": """
        上海市市辖区浦东新区 浦东新区 | 上海市县崇明县 崇明区 | 北京市/县/密云县 密云区 | 市辖区
        北京北京市朝阳区 北京市/朝阳区 | 北京市北京城区东城区 东城区 | 重庆市重庆郊县巫山县 巫山县
        河南省省直辖县级行政区划济源市 济源市 | 海南省省直辖县级行政单位琼海市 琼海市
        湖北省省直辖行政单位天门市 天门市 | 湖北省-直辖县级-神农架林区 神农架林区
        河北省石家庄市市辖区 石家庄市 | 浙江省杭州市市辖区西湖区 杭州市/西湖区
        广东省东莞市东莞市 东莞市 | 毕节市毕节市大方县 大方县 | 重庆市市辖县云阳县 云阳县
        晋城市城区 晋城市/城区 | 新疆自治区直辖县级行政单位阿拉尔市 阿拉尔市
    """,
    "leading words": """
        中国浙江省义乌市 义乌市 | 中华人民共和国湖南省长沙市 长沙市 | 收货地址:厦门思明 思明区
        公司位于苏州 苏州市 | 100080北京市海淀区 海淀区 | 张三13800000000武汉市洪山区 洪山区
        北京银行上海分行 上海市 | 北京市某建筑公司成都分公司 成都市
        青岛啤酒西安未央区工厂 未央区 | 南京银行杭州西湖支行 杭州市/西湖区
        兰州拉面（郑州市金水区店） 金水区 | 重庆小面深圳市南山区科技园店 深圳市/南山区
        北京银行朝阳支行 北京市/朝阳区 | 新疆生产建设兵团第八师石河子市 石河子市
        身份证住址云南省大理市 大理市 | 成都市武侯区人民南路4号工商银行四川分行 武侯区
        寄往昆山市 昆山市 | 中山路1号，厦门市 厦门市 | 德国大众上海分公司 上海市
        中国工商银行股份有限公司义乌分行 义乌市 | 长安汽车合肥市包河区销售中心 包河区
        上海市浦东发展银行杭州市西湖区某网点 杭州市/西湖区
    """,
    "codes": """
        330782 义乌市 | 330000 浙江省 | 330100 杭州市 | 710000 台湾省 | 810000 香港特别行政区
        512081 简阳市 | 371200 济南市 | 371202 莱芜区 | 341422 无为市 | 220381 公主岭市
        310119 浦东新区 | 310108 静安区 | 120107 滨海新区 | 522401 七星关区 | 500112 两江新区
        330104 杭州市 | 510200 重庆市 | 110100 北京市 | 500200 重庆市 | 429000 湖北省
        130101 石家庄市 | 330782000000 义乌市 | ３３０７８２ 义乌市 | 999999 | 330199 | 12345
    """,
    "roads": """
        和平路12号 | 南京路100号 | 南京东路 | 北京西路630号 | 中山一路5号 | 中山大道 | 长安街1号
        朝阳大街8号 | 延安中路 | 淮海中路99号 | 黄山路 | 曹县路12号 | 太平巷3号 | 朝阳小区3栋
        建设路8号东区 | 花园路5号锦绣江南区 | 和平街 | 大同路88号A区 | 人民路1号南区2栋
        朝阳门内大街 | 和平里 | 中山公园 | 上海南京路 上海市 | 上海市四川北路1号 上海市
        北京朝阳路 北京市 | 杭州西湖大道 杭州市 | 银川市西夏区北京西路630号 西夏区
        太原南大街 太原市 | 青岛市香港中路 青岛市 | 宁波市路林市场 宁波市 | 天津市和平路 天津市
        济南市历下区泉城路上海大厦 历下区
    """,
}
CASES = [
    case.split()
    for cases in KINDS.values()
    for line in cases.strip().splitlines()
    for case in line.split("|")
]


def paths_of(address, whole=False):
    return [load_places()[number].path for number in readings_of_address(address, whole)]


@pytest.mark.parametrize("line", ADDRESSES.read_text(encoding="utf-8").splitlines())
def test_addresses_as_people_write_them(line):
    case = json.loads(line)
    assert paths_of(case["text"]) == case["expected"]


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_completion_gives_every_reading(case):
    address, *endings = case
    paths = paths_of(address)
    assert len(paths) == len(endings), (address, paths)
    assert all(map(str.endswith, paths, endings)), (address, paths)


@pytest.mark.parametrize("district", ["加格达奇", "松岭", "新林", "呼中"])
def test_a_district_that_is_no_county_gives_its_prefecture(district):
    for address in (district, f"{district}区", f"黑龙江省大兴安岭地区{district}区"):
        assert paths_of(address) == paths_of(address, whole=True) == ["黑龙江省/大兴安岭地区"]


def test_every_place_is_found_by_its_path():
    wrong = [
        place.path
        for place in load_places().all
        if place.level >= Level.PROVINCE
        and (paths_of(place.path, whole=True), paths_of(place.path.replace("/", "") + "人民路1号"))
        != ([place.path], [place.path])
    ]
    assert wrong == []


@pytest.mark.parametrize("year", [1995, 2010])
def test_a_county_of_an_earlier_year_is_the_same_by_address_and_by_code(year):
    by_code, paths_today = load_history().by_code, {unit.path for unit in areas_of_year()}
    wrong = [
        (unit.path, found)
        for unit in areas_of_year(year)
        if unit.county
        and (found := paths_of(unit.path.replace("/", ""))) != paths_of(unit.code)
        and by_code[unit.code][-1].name == unit.county  # a code can be given again
        and unit.path not in paths_today
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("address", "paths"),
    [
        ("资阳市/简阳市", ["四川省/成都市/简阳市"]),
        ("北京市 市辖区 海淀区 ", ["北京市/海淀区"]),
        ("110103", ["北京市/东城区"]),
        ("美国", ["国外/美国"]),
        ("厦门市思明区中山路", []),
        ("地址：厦门市", []),
        ("杭州市鼓楼区", []),
        ("", []),
    ],
)
def test_a_whole_address_has_nothing_but_names(address, paths):
    assert paths_of(address, whole=True) == paths


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["北京", "市", "吉林", "朝阳", "区", "路", "/", "1", "\ud800"])))
def test_any_text_gives_places_in_order(parts):
    found = readings_of_address("".join(parts))
    assert found == sorted(set(found))
    assert all(load_places()[number].level >= Level.PROVINCE for number in found)


@pytest.mark.parametrize(
    ("path", "parents"),
    [
        ("四川省/成都市/简阳市", {"内江市", "资阳市"}),
        ("安徽省/芜湖市/无为市", {"巢湖市"}),
        ("重庆市/涪陵区", {"四川省"}),
        ("福建省/厦门市/思明区", set()),
    ],
)
def test_former_parents_are_the_places_that_have_their_names(path, parents):
    places = load_places()
    assert {places[n].name for n in former_parents().get(places.number[path], ())} == parents


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("厦门思明区", "福建省/厦门市/思明区"),
        ("义乌", "浙江省/金华市/义乌市"),
        ("朝阳区", "吉林省/长春市/朝阳区"),
        ("教育部", "无地域"),
    ],
)
def test_the_published_completion_supplies_parents_and_takes_the_last_tie(name, path):
    assert load_places()[complete_as_published(name)].path == path
