"""Invented site footers, such as crawlers leave on articles. The pieces are model-written."""

import random

from mainloc_core.gazetteer.places import Level, load_places

_FORMS = "京京京京京京沪沪粤粤津渝冀晋辽吉黑苏浙皖闽赣鲁豫鄂湘桂琼蜀川黔滇陕甘陇青宁新蒙藏"
_ADDRESSES = (
    *("地址：{address}", "本站地址：{address}", "通讯地址：{address}", "公司地址：{address}"),
    *("联系地址:{address}", "社址：{address}", "办公地址：{address}", "{address}"),
)
_LICENCES = (
    *("{form}ICP备{digits}号", "{form}ICP备{digits}号-1", "{form}ICP证{digits}号"),
    *("{form}公网安备{digits}号", "备案号：{form}ICP备{digits}号", "{form}B2-{digits}"),
    *("{form}网文[2019]{digits}号", "增值电信业务经营许可证：{form}B2-{digits}"),
)
_OTHERS = (
    *(
        "版权所有",
        "Copyright © 2005-2024 All Rights Reserved",
        "未经书面授权禁止使用",
        "邮编：{digits}",
    ),
    *(
        "电话：0{digits}",
        "违法和不良信息举报电话：{digits}",
        "关于我们 | 联系我们 | 广告服务 | 网站地图",
    ),
    *(
        "互联网新闻信息服务许可证{digits}",
        "本网站所刊载信息，不代表本网观点。",
        "责任编辑：",
        "返回首页",
    ),
    *("{city}{firm}有限公司 版权所有", "版权所有：{city}{firm}有限公司", "{city}网警备案{digits}"),
    *("主办单位：{city}{firm}中心", "{city}互联网违法和不良信息举报中心", "技术支持：{city}{firm}"),
)
_STREETS = (
    "人民",
    "建设",
    "解放",
    "中山",
    "文化",
    "科技园",
    "建国",
    "朝阳门外",
    "中关村",
    "南京西",
    "学院",
)
_STREET_KINDS = ("路", "街", "大街", "大道", "东路", "南街")
_BUILDINGS = ("", "", "", "传媒大厦", "新闻中心", "A座", "科技大厦12层")
_FIRMS = ("网络科技", "传媒", "信息技术", "文化传播", "新闻网")
_PUBLISHING_CITIES = (
    "北京市",
    "北京市",
    "上海市",
    "广东省/广州市",
    "广东省/深圳市",
    "浙江省/杭州市",
)


class Footers:
    def __init__(self, draw: random.Random) -> None:
        self._draw = draw
        self._anywhere = [place.path for place in load_places().all if place.level == Level.COUNTY]
        self._likely = [
            path for city in _PUBLISHING_CITIES for path in self._anywhere if path.startswith(city)
        ]

    def licence(self) -> str:
        form, digits = self._draw.choice(_FORMS), self._draw.randrange(10**8)
        return self._draw.choice(_LICENCES[:3]).format(form=form, digits=digits)

    def __call__(self) -> str:
        draw, pick = self._draw, self._draw.choice
        levels = pick(pick((self._anywhere, self._likely))).split("/")
        street = f"{pick(_STREETS)}{pick(_STREET_KINDS)}{draw.randint(1, 300)}号{pick(_BUILDINGS)}"
        pieces = [
            *draw.sample(_ADDRESSES, pick((0, 1, 1, 1))),
            *draw.sample(_LICENCES, pick((0, 1, 1, 2))),
            *draw.sample(_OTHERS, pick((0, 1, 2, 3))),
        ]
        draw.shuffle(pieces)
        return (
            pick(("", "", "|", "。", "，"))
            .join(pieces)
            .format(
                address="".join(levels[pick((0, -2)) :]) + street,
                city=levels[-2].removesuffix(pick(("市", ""))),
                firm=pick(_FIRMS),
                form=pick(_FORMS),
                digits=draw.randrange(10 ** pick((6, 8, 8, 14))),
            )
        )
