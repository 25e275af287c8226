"""The places that an outlet's name points to, as in 潍坊晚报 or 人民网-江西频道."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from mainloc_core.gazetteer.names import KINDS, OFFICIAL, SHORT, KindByPlace, known_names
from mainloc_core.gazetteer.places import DATA, NOWHERE, Level, data_rows, load_places
from mainloc_core.text.folding import fold

OUTLETS = DATA / "outlets"
_MEDIA = KINDS.index("media")
_UNTELLING_KINDS = {KINDS.index(kind) for kind in ("abbreviated", "regional_cues", "foreign_cues")}
_LONGEST_OUTLET = 300
_LONGEST_NAME = 20

_CREDIT = re.compile(r"^\W*(?:(?:文章|稿件|信息|本文|新闻)?来源于?|转自|出处|source(?=:))\W*")
_ADDRESS = re.compile(
    r"(?:[a-z]+://)?(?:www\.)?((?:[a-z0-9-]+\.)+[a-z]{2,})\.?(?::\d+)?(?:[/?#].*)?"
)
_MARKS = re.compile(r"[\s《》“”\"@#]")

# A name of two characters may be part of any word, so it needs an outlet's wording around it.
_WORDS_BEFORE = re.compile(
    "(?:^|\\W|今日|掌上|无线|指尖|云上|网信|平安|健康|文明|美丽|魅力|幸福|活力|大美|最美|信用|"
    "法治|清廉|青春|智慧|印象|遇见|直播|中国|中共|新闻|我的|[微爱看新i])$"
)
_WORDS_AFTER = re.compile(
    "$|\\W|[日晚晨早时商快周]?报|都市报|发布|微发布|融媒|传媒|新闻|在线|热线|之声|之窗|网|台$|"
    "电视|广播|电台|广电|频道|论坛|头条|政务|政府|人民政府|人大|政协|[县市区镇]|公安|警方|交警|"
    "法院|检察|司法|消防|应急|教育|文旅|气象|卫健|疾控|民政|税务|市场监管|纪委|宣传|党建|"
    "生活|同城|身边事|观察|资讯|手机|客户端|微信|公众号|官方"
)
_OFFICIAL_WORDS_AFTER = re.compile("发布|融媒")
# Counties whose short names make names of outlets everywhere: 东方今报, 新华在线, 前进论坛.
_STOCK_WORDS = frozenset(
    "新华 光明 东方 长安 中原 和平 前进 红旗 向阳 东风 解放 先锋 江南 江北 长城 合作 互助 "  # noqa: SIM905
    "资源 城市 城区 市中 郊区 矿区 新城 新区 新兴 新民 新建 新站 大众 大通 太平 复兴 振兴 富民 "
    "利民 惠民 民权 民乐 民和 工农 共和 友谊 青山 天涯 南海 东海 海峡 凤凰 钢城 长江 黄河 长寿 "
    "西部 兴业 通道 清新 平安 永安 安心 天元 未央 龙城 两江 三江 港口 山海 运河 老城 古城".split()
)
# Cities whose short names are also words.
_WORDLIKE_CITIES = frozenset(("阿里", "白银", "普洱", "朝阳", "来宾", "三明", "大同", "安康"))
# Offices of the central government, and papers such as 中国教育报.
_NATIONAL = re.compile("^(?:中国|中华|全国|国家)|(?:部|总局|总署)(?:网站|官网)?$")


def plain_outlet(outlet: str) -> str:
    """Folded, without 来源: or quotation marks. Of a web address, the host without www."""
    text = _MARKS.sub("", _CREDIT.sub("", fold(outlet[:_LONGEST_OUTLET])))
    address = _ADDRESS.fullmatch(text)
    return address[1] if address else text


def is_host(name: str) -> bool:
    return _ADDRESS.fullmatch(name) is not None


def readings_of_outlet(name: str, own: Mapping[str, int]) -> list[int]:
    """One place, or namesakes; nowhere for a national outlet; nothing if the name does not say."""
    found: list[int] = []
    is_national = False
    for text, start, readings in _names_in(name, own):
        if NOWHERE in readings:
            is_national = True
        elif found:
            found = narrowed(found, list(readings))
        elif _is_meant(text, readings, name[:start], name[start + len(text) :]):
            best = [place for place, kind in readings.items() if kind in (OFFICIAL, SHORT)]
            found = best or list(readings)
    return found or ([NOWHERE] if is_national or _NATIONAL.search(name) else [])


def narrowed(found: list[int], more: list[int]) -> list[int]:
    """The deeper of each pair in which one holds the other. If none does, the first name wins."""
    places = load_places()
    inside = [new for new in more if any(places.holds(old, new) for old in found)]
    return inside or [old for old in found if any(places.holds(new, old) for new in more)] or found


@cache
def listed_outlets() -> dict[str, int | None]:
    """Names and hosts with their places: nowhere for national ones, None for platforms."""
    number = load_places().number | {"national": NOWHERE, "platform": None}
    return {
        name: number[label]
        for file in sorted(OUTLETS.glob("*.tsv"))
        for label, names in data_rows(file)
        for name in fold(names).split()
    }


def _names_in(outlet: str, own: Mapping[str, int]) -> Iterator[tuple[str, int, KindByPlace]]:
    """The longest name at each point, from the left, with where it starts."""
    start = 0
    while start < len(outlet):
        for end in range(min(len(outlet), start + _LONGEST_NAME), start + 1, -1):
            readings = _readings(outlet[start:end], own)
            if readings is not None and not _cuts_a_latin_word(outlet, start, end):
                if readings:
                    yield outlet[start:end], start, readings
                start = end
                break
        else:
            start += 1


def _readings(text: str, own: Mapping[str, int]) -> KindByPlace | None:
    """None for what is no name. A platform has no readings, and a foreign place is nowhere."""
    for listed in (own, listed_outlets()):
        if text in listed:
            place = listed[text]
            return {} if place is None else {place: _MEDIA}
    level = load_places().level
    known = {n: k for n, k in known_names().get(text, {}).items() if k not in _UNTELLING_KINDS}
    domestic = {place: kind for place, kind in known.items() if level[place] >= Level.PROVINCE}
    return (domestic or {NOWHERE: _MEDIA}) if known else None


def _cuts_a_latin_word(text: str, start: int, end: int) -> bool:
    edges = (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in edges)


def _is_meant(text: str, readings: KindByPlace, before: str, after: str) -> bool:
    if len(text) > 2 or _MEDIA in readings.values():
        return True
    level = load_places().level
    is_major = any(kind == SHORT and level[n] <= Level.CITY for n, kind in readings.items())
    if is_major and text not in _WORDLIKE_CITIES:
        return True
    if text in _STOCK_WORDS:
        return not before and _OFFICIAL_WORDS_AFTER.match(after) is not None
    is_full_name = OFFICIAL in readings.values()
    return bool(_WORDS_BEFORE.search(before) and (is_full_name or _WORDS_AFTER.match(after)))
