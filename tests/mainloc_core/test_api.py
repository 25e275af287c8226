import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from mainloc_core import MainlocError, locate
from mainloc_core.text.markup import plain_text
from tests.support import ARTICLES, HARD_CASES

FRAME = pd.DataFrame(ARTICLES)
CASES = pd.read_json(HARD_CASES, lines=True)


def place(text, **settings):
    row = locate(text, **settings).iloc[0]
    return tuple(
        None if pd.isna(row[name]) else row[name]
        for name in ("scope", "province", "city", "county", "code", "country")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "厦门思明区一条老街昨日重新开放。",
            ("domestic", "福建省", "厦门市", "思明区", "350203", "CN"),
        ),
        ("上海市明起降温，市民需添衣。", ("domestic", "上海市", "上海市", None, "310000", "CN")),
        ("湖北仙桃市的黄鳝大量上市。", ("domestic", "湖北省", None, "仙桃市", "429004", "CN")),
        (
            "高雄市今天舉辦燈會，高雄警方實施交通管制。",
            ("domestic", "台湾省", "高雄市", None, "710000", "TW"),
        ),
        ("法国巴黎昨晚举办旧书节。", ("foreign", "国外", None, None, None, "FR")),
        ("挑选羽绒服要看含绒量。", ("none", "无地域", None, None, None, None)),
        ("", ("none", "无地域", None, None, None, None)),
    ],
)
def test_each_kind_of_place_fills_the_columns(text, expected):
    assert place(text) == expected


def test_the_paper_model_completes_an_address():
    assert place(
        "记者昨天在福建省厦门市采访。厦门市的一条老街重新开放，厦门市游客很多。", model="paper"
    )[1:3] == ("福建省", "厦门市")


def test_an_unsettled_homonym_has_low_confidence_and_another_reading():
    row = locate("鼓楼区昨天新开了一处社区食堂，鼓楼区的老人可以享受补贴。", candidates=3).iloc[0]
    assert row["confidence"] < 0.7
    assert sum(candidate["place"].endswith("鼓楼区") for candidate in row["candidates"]) >= 2


@pytest.mark.parametrize("model", ["default", "paper"])
def test_an_answer_does_not_depend_on_its_batch(model):
    frame = pd.concat([FRAME, CASES], ignore_index=True)
    alone = pd.concat(locate(frame.iloc[[n]], model=model) for n in range(len(frame)))
    pd.testing.assert_frame_equal(locate(frame, model=model), alone, check_exact=True)


def test_script_and_width_do_not_change_an_answer():
    answers = locate(["沈阳2024年冰雪节开幕", "瀋陽２０２４年冰雪節開幕"])
    assert list(answers["evidence"]) == ["沈阳", "瀋陽"]
    assert len(answers.drop(columns="evidence").drop_duplicates()) == 1


@pytest.mark.parametrize("model", ["default", "paper"])
def test_offsets_point_into_the_text_as_given(model):
    article = {
        "title": " 😀臺北市開市",
        "body": "\u3000<p>记者在<b>臺北市</b>看到&nbsp;\r\n臺北市的人很多。</p>",
    }
    mentions = [
        m
        for c in locate(article, model=model, candidates=5)["candidates"][0]
        for m in c["mentions"]
    ]
    assert {mention["field"] for mention in mentions} == {"title", "body"}
    assert all(
        plain_text(article[m["field"]][m["start"] : m["end"]]) == m["text"] for m in mentions
    )


def test_a_frame_keeps_its_index_and_may_have_gaps():
    frame = pd.DataFrame(
        {"标题": ["义乌订单回暖", None], "正文": [pd.NA, ["洛阳牡丹盛开。", "洛阳游客很多。"]]},
        index=[7, 3],
    )
    assert locate(frame)["city"].to_dict() == {7: "金华市", 3: "洛阳市"}
    assert list(locate(frame.iloc[:0]).columns) == list(locate(frame).columns)


@pytest.mark.parametrize(
    ("articles", "settings", "message"),
    [
        (pd.DataFrame({"x": ["甲"]}), {}, "body_column"),
        (["甲", "乙" * 1_000_001], {}, "position 1: too long"),
        (["甲"], {"model": "no-such-model"}, "no-such-model"),
        ({"title": ["甲", "乙"], "body": ["丙", "丁"]}, {}, "dict of columns"),
        (["甲"], {"device": "tpu"}, "no device tpu"),
    ],
)
def test_mistakes_are_named(articles, settings, message):
    with pytest.raises(MainlocError, match=message):
        locate(articles, **settings)


@pytest.mark.parametrize("model", ["default", "paper"])
def test_aliases_add_and_hide_names(tmp_path, model):
    aliases = tmp_path / "aliases.csv"
    aliases.write_text("name,place\n蓝鲸纺织厂,浙江绍兴柯桥区\n洛阳,ignore\n", encoding="gbk")
    assert (
        place("蓝鲸纺织厂昨日发生火灾，蓝鲸纺织厂已停产。", aliases=aliases, model=model)[3]
        == "柯桥区"
    )
    story = "昨天，在洛阳，一座新桥通车。"
    assert place(story, model=model)[0] == "domestic"
    assert place(story, aliases=aliases, model=model)[0] == "none"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("甲厂,杭州\n乙厂,夏门市", "row 2: there is no place 夏门市.*厦门市"),
        ("甲厂,鼓楼区", "row 1.*南京市/鼓楼区 or"),
        ("甲厂", "row 1: expected"),
    ],
)
def test_a_bad_alias_is_named_with_its_row(tmp_path, rows, message):
    (tmp_path / "aliases.csv").write_text(rows, encoding="utf-8")
    with pytest.raises(MainlocError, match=message):
        locate("甲", aliases=tmp_path / "aliases.csv")


def test_an_alias_may_give_its_levels_in_separate_cells(tmp_path):
    (tmp_path / "aliases.csv").write_text("蓝鲸厂,浙江省,绍兴市,柯桥区", encoding="utf-8")
    assert (
        place("蓝鲸厂昨日发生火灾，蓝鲸厂已停产。", aliases=tmp_path / "aliases.csv")[3] == "柯桥区"
    )


@pytest.mark.cuda
@pytest.mark.parametrize("model", ["default", "paper"])
def test_a_gpu_gives_the_same_places(model):
    frame = pd.DataFrame({"body": [a + b for a in CASES["body"] for b in FRAME["body"]]})
    on_cpu, on_gpu = (
        locate(frame, model=model, device=d)[["province", "code", "country"]].fillna("")
        for d in ("cpu", "cuda")
    )
    assert (on_cpu == on_gpu).all(axis=1).mean() >= 0.995


def test_the_model_is_told_each_year_of_publication(monkeypatch):
    from mainloc_core.model.locator import Locator

    years, answer = [], Locator.answer

    def noting_years(self, texts, *settings):
        years.extend(texts.years)
        return answer(self, texts, *settings)

    monkeypatch.setattr(Locator, "answer", noting_years)
    dates = ["1963年3月5日", "2023-12-31T20:00:00Z", None]
    records = [{"body": "厦门一条老街重新开放。", "见报": date} for date in dates]
    locate(records, date_column="见报")
    locate(pd.DataFrame(records).rename(columns={"见报": "发布时间"}))
    assert years == [1963, 2024, 0] * 2


def test_any_table_that_speaks_arrow_is_read_by_row():
    table = pa.table(
        {"n": [1, 2], "essay": ["义乌的商户近日忙了起来。", "洛阳的牡丹今年提前开放。"]}
    )
    for given in (
        table,
        table.to_batches()[0],
        table.to_reader(),
        duckdb.from_arrow(table),
        table["essay"],
    ):
        assert list(locate(given)["city"]) == ["金华市", "洛阳市"]


def test_two_columns_that_may_be_the_date_do_not_stop_a_frame():
    frame = pd.DataFrame(
        {"body": ["厦门市今天下雨。"], "signed": "2024-08-01", "shown": "2024-08-05"}
    )
    assert list(locate(frame)["city"]) == ["厦门市"]
