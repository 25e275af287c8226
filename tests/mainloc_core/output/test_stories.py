import numpy as np
import pyarrow as pa
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from mainloc_core.output.folder.columns import with_columns
from mainloc_core.output.matching import stories
from mainloc_core.output.matching.sketches import are_reprints, sketch, story_keys

BRIDGE = (
    "横跨青河的新桥昨天正式通车，两岸居民过河从此不必再绕行老渡口。新桥全长860米，双向四车道，"
    "两侧还设有人行道和观景平台。施工单位介绍，工程历时两年，其间经历了三次洪水考验。"
    "家住北岸的菜农说，过去进城卖菜要起大早，现在十分钟就能到市场。交通部门表示，下个月将开通两条公交线路，"
    "并在桥头增设停车场。老渡口不会拆除，将改建成一座小型航运博物馆，预计明年春天对外开放。"
)
HARVEST = (
    "眼下正是晚稻收割的时节，收割机在金黄的田野里来回穿梭。合作社今年改种了新品种，亩产比去年高出一成。"
    "负责人算了一笔账，除去种子和肥料，每户能多收入好几千元。农技站正在组织培训，帮助大家做好冬种准备。"
)
PREFACE = "".join(f"编者想对读者说的第{word}句心里话，" for word in "一二三四五六七八九十甲乙丙丁")
ADVICE = (
    "请广大市民注意个人防护，出门佩戴口罩，勤洗手常通风，尽量减少聚集活动。"
    "如出现发热咳嗽等症状，请及时到就近的发热门诊就诊，并主动告知旅行经历。"
)

SUMMONS = (
    "{}：本院受理原告诉你买卖合同纠纷一案，现依法向你公告送达起诉状副本及开庭传票。"
    "自公告之日起经过三十日即视为送达，逾期将依法缺席裁判。"
)
FORECAST = "市气象台发布天气预报：今天白天，{}，{}。空气质量良好，早晚温差较大，请注意增减衣物。"
APPOINTMENT = (
    "根据干部选拔任用工作有关规定，现将拟任人选公示如下。{}，汉族，大学学历，拟任{}。"
    "公示期为五个工作日，如有异议，请向市委组织部反映。"
)
PRICES = (
    "据市价格监测中心监测，本周全市主要副食品供应充足，市场运行总体平稳。猪肉价格比上周{}。"
    "预计下周价格将以小幅波动为主，市民可按需选购。"
)
SERIES = "为讲好身边人的奋斗故事，本网推出系列短视频，带你走近各行各业的普通人。本期的主人公是{}。"


def prose(seed, sentences):
    """Sentences of twenty random characters."""
    codes = np.random.default_rng(seed).integers(0x4E00, 0x9000, (sentences, 20))
    return "".join(f"{''.join(map(chr, row))}。" for row in codes)


def one(body, title=""):
    return sketch([title], [body])


def bulletin(place="青河市", day=3, cases=12):
    return f"2月{day}日0至24时，{place}报告新增确诊病例，全天共计{cases}例。{ADVICE}"


@pytest.mark.parametrize(
    "copy",
    [
        BRIDGE,
        f"新华社青河5月6日电（记者 王明）{BRIDGE}",
        f"据晨光日报消息{BRIDGE}",
        f"原标题：青河两岸从此不再遥远\n{BRIDGE}（责任编辑：陈静）",
        BRIDGE[:90],
        f"本报讯 {BRIDGE[:130]}\n本文转载自其他媒体，如有侵权请联系删除。",
        BRIDGE.replace("860", " ８６０ ").replace("桥", "橋").replace("，", ", "),
    ],
)
def test_a_reprint_shares_a_key_and_is_recognised(copy):
    original = one(f"青河网5月5日讯（通讯员 李华）{BRIDGE}来源：青河网", "新桥通车")
    reprint = one(copy, "过河只要十分钟")
    assert set(story_keys(original)[0]) & set(story_keys(reprint)[0]) - {0}
    assert are_reprints(original, reprint) and are_reprints(reprint, original)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (BRIDGE, HARVEST),
        (bulletin(), bulletin(day=4)),
        (bulletin(), bulletin(cases=21)),
        (bulletin(), bulletin(place="白山县")),
        (f"{BRIDGE}今天共有35辆车过桥。", f"{BRIDGE}今天共有41辆车过桥。"),
        (PREFACE + BRIDGE * 4, PREFACE + HARVEST * 8),
        ("青河市发布暴雨黄色预警", "白山县发布暴雨黄色预警"),
        ("版式设计：王小明", "版式设计：李小华"),
        (ADVICE[:37] + BRIDGE[:33], ADVICE[:37] + HARVEST[:49]),
    ],
)
def test_other_stories_are_not_reprints(first, second):
    assert not are_reprints(one(first), one(second))


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        (SUMMONS, ["王明"], ["赵小敏"]),
        (FORECAST, ["晴", "北风三级"], ["小雨", "北风三级"]),
        (FORECAST, ["晴", "北风三级"], ["晴", "南风二级"]),
        (APPOINTMENT, ["王明", "副市长"], ["李华", "副市长"]),
        (APPOINTMENT, ["王明", "副市长"], ["王明", "教育局局长"]),
        (PRICES, ["上涨"], ["略有回落"]),
        (SERIES, ["王明"], ["赵小敏"]),
    ],
)
def test_a_brief_notice_with_another_word_is_another_story(template, first, second):
    original = template.format(*first)
    assert not are_reprints(one(original), one(template.format(*second)))
    assert are_reprints(one(original), one(f"本报讯（记者 张伟）{original}（责任编辑：陈静）"))


def test_bulletins_with_their_own_leads_before_a_stock_sentence_are_other_stories():
    stock = ADVICE + HARVEST
    assert not are_reprints(one(f"又有12名患者，{stock}"), one(f"新增4例输入病例，{stock}"))
    assert are_reprints(one(f"又有12名患者，{stock}"), one(f"#健康青河#又有12名患者，{stock}"))


def test_a_body_of_small_print_leaves_the_headline_to_decide():
    notice = "免责声明：本页内容由用户自行上传，本站不对其真实性负责，如有侵权请联系我们删除。"
    assert not are_reprints(one(notice, "青河新桥通车"), one(notice, "白山县举办冰雪运动会"))
    assert are_reprints(one(notice, "青河新桥通车"), one(notice, "青河新桥通车"))
    assert are_reprints(one(HARVEST, "晚稻丰收"), one(HARVEST + notice, "合作社的好年景"))


def test_a_long_text_stays_one_story_when_a_word_is_edited():
    text = BRIDGE + HARVEST + ADVICE
    assert are_reprints(one(text), one(text.replace("施工单位", "建设单位")))


def test_long_texts_that_part_far_from_their_start_are_other_stories():
    opening, rest = prose(1, 80), prose(2, 30)
    assert not are_reprints(one(opening + rest), one(opening + prose(3, 30)))
    assert are_reprints(one(opening + rest), one(f"本报讯 {opening}{ADVICE}"))


def test_indents_and_sources_do_not_matter():
    indented = BRIDGE.replace("。", "。\n\t\u3000\u3000")
    assert are_reprints(one(f"来源：青河新闻网\n{BRIDGE}"), one(f"来源：白山新闻网\n{indented}"))


def test_a_long_text_is_sketched_alike_in_any_batch():
    bodies = [prose(1, 300), BRIDGE, f"😀{prose(2, 40)}。。{prose(3, 40)}", "。" * 2000]
    assert sketch([""] * 4, bodies).tobytes() == b"".join(one(b).tobytes() for b in bodies)


def test_a_page_number_is_not_another_figure():
    assert are_reprints(one(f"{BRIDGE}\n3"), one(f"{BRIDGE}\n12"))


def test_a_short_body_counts_with_its_headline():
    assert not are_reprints(one("详见附件。", "关于停水的通知"), one("详见附件。", "招聘公告"))


def stories_of(bodies):
    count = len(bodies)
    nowhere = dict.fromkeys(
        ["province", "city", "county", "country", "story"], pa.nulls(count, "string")
    )
    rows = pa.table({**nowhere, "published": pa.nulls(count, pa.timestamp("us", "UTC"))})
    own = {"key": np.arange(count, dtype=np.uint64), **stories.sketch_columns([""] * count, bodies)}
    rows, finder = with_columns(rows, own), stories.StoryFinder(None, [])
    finder.add(rows)
    names = finder.with_stories(rows)["story"]
    return names.combine_chunks().dictionary_encode().indices.to_pylist()


def test_the_order_of_the_characters_counts():
    assert stories_of([f"{name}发布暴雨预警。{ADVICE}" for name in ("东河区", "河东区")]) == [0, 1]


def test_ten_thousand_numbered_warnings_are_as_many_stories():
    warnings = [f"青河市气象台发布第{number}号暴雨预警，{ADVICE}" for number in range(10_000)]
    assert stories_of(warnings) == list(range(10_000))


def test_a_text_with_no_words_is_like_no_other():
    assert stories_of(["！！", "？？", "😀"]) == [0, 1, 2]


def test_a_crowded_key_costs_few_comparisons(monkeypatch):
    bodies = [bulletin(day=day, cases=cases) for day in range(30) for cases in range(10)] * 2
    compared = []

    def counting(ours, theirs):
        compared.append(len(ours))
        return are_reprints(ours, theirs)

    monkeypatch.setattr(stories, "are_reprints", counting)
    assert stories_of(bodies) == [*range(300)] * 2
    assert sum(compared) <= 24 * 600


TEXTS = st.text(st.sampled_from("青河记者日电讯报，。 \n12a😀"), max_size=80) | st.text(max_size=9)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6))
def test_a_sketch_does_not_depend_on_its_batch(articles):
    together = sketch(*zip(*articles, strict=True))
    assert together.tobytes() == b"".join(one(body, title).tobytes() for title, body in articles)


def test_sketches_are_those_that_output_folders_hold():
    sketches = sketch(["新桥通车", "", "一个短标题"], [PREFACE + BRIDGE * 7, bulletin(), ""])
    assert (
        xxhash.xxh3_64_hexdigest(sketches.tobytes() + story_keys(sketches).tobytes())
        == "55d6575ccc58cc7c"
    )
