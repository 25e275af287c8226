"""The names of columns in the files that people open, and their values in Chinese."""

from collections.abc import Container, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.places import ABROAD_NAME, NOWHERE_NAME, Level, load_places

LANGUAGES = ("en", "zh")
EXPORTED_PLACE, BOUNDARIES, DRAWN_WITHIN = "exported_place", "boundaries", "drawn_within"
CHECKED, TOPIC_WRONG, STRATUM_SIZE = "checked", "topic_wrong", "stratum_size"
TELL_AN_EXPORT = (EXPORTED_PLACE, BOUNDARIES, CHECKED, TOPIC_WRONG, STRATUM_SIZE, DRAWN_WITHIN)
CHINESE = {
    "id": "编号",
    "title": "标题",
    "published": "发布时间",
    "outlet": "媒体",
    "scope": "范围",
    "province": "省份",
    "city": "城市",
    "county": "区县",
    "country": "国家",
    "code": "区划代码",
    "province_code": "省份代码",
    "city_code": "城市代码",
    "county_code": "区县代码",
    "locality": "具体地点",
    "latitude": "纬度",
    "longitude": "经度",
    "confidence": "置信度",
    "frequency": "频次特征",
    "length": "长度特征",
    "position": "位置特征",
    "evidence": "依据",
    "runner_up": "次选地点",
    "runner_up_confidence": "次选置信度",
    "also": "其他地点",
    "former_name": "旧称",
    "story": "稿件号",
    "corrected": "已更正",
    "source_file": "来源文件",
    "source_row": "来源行号",
    "model": "模型",
    "url": "链接",
    "added": "入库时间",
    "topics": "主题",
    "point_level": "坐标级别",
    "excerpt": "摘录",
    "body": "正文",
    "weight": "权重",
    CHECKED: "已核对",
    TOPIC_WRONG: "主题有误",
    STRATUM_SIZE: "抽样层行数",
    DRAWN_WITHIN: "抽样范围",
    EXPORTED_PLACE: "导出时地点",
    BOUNDARIES: "区划年份",
    "day": "日期",
    "month": "月份",
    "year": "年份",
    "articles": "文章数",
    "stories": "去重文章数",
    "total_articles": "文章总数",
    "total_stories": "去重文章总数",
}


def check_language(lang: str) -> None:
    if lang not in LANGUAGES:
        raise UsageError(f"the language {lang} is unknown; give {' or '.join(LANGUAGES)}")


@cache
def chinese_values() -> dict[str, dict[Any, str]]:
    """By column."""
    countries = {p.label[2:]: p.name for p in load_places().all if p.level == Level.COUNTRY}
    countries |= {"CN": "中国", "HK": "中国香港", "MO": "中国澳门", "TW": "中国台湾"}
    levels = {name: CHINESE[name] for name in ("locality", "county", "city", "province", "country")}
    return {
        "scope": {"domestic": "国内", "foreign": ABROAD_NAME, "none": NOWHERE_NAME},
        "country": countries,
        "corrected": {True: "是", False: "否"},
        "point_level": levels,
    }


def in_chinese(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (words := chinese_values().get(name)):
        return column
    spelled = pa.array(words.values()).take(pc.index_in(column, pa.array(words)))
    return pc.coalesce(spelled, column.cast(pa.string()))


def headers_of(names: Sequence[str], lang: str, kept: Container[int] = ()) -> list[str]:
    """Our columns in that language, and those at the `kept` positions under their own names.

    A kept column that would be taken for one of ours gets `input_`, as it does in the folder.
    """
    ours = {
        position: CHINESE.get(name, name) if lang == "zh" else name
        for position, name in enumerate(names)
        if position not in kept
    }
    taken = {*ours.values(), *TELL_AN_EXPORT, *map(CHINESE.get, TELL_AN_EXPORT)}
    if lang == "zh":  # a short sheet lacks these, but they are read where they are found
        taken |= {CHINESE["code"], CHINESE["scope"]}
    headers = []
    for position, name in enumerate(names):
        while position in kept and name in taken:
            name = f"input_{name}"
        headers.append(ours.get(position, name))
        taken.add(headers[-1])
    return headers
