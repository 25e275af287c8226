"""Outlets, further subjects, localities, former names and mentions, as a caller sees them."""

import pandas as pd
import pytest

from mainloc_core import divisions, locate

OURS = "我市今年将改造六十个老旧小区。记者从市住建局获悉，全市两万户居民将因此受益。"


def one(article, **settings):
    return locate(article, **settings).iloc[0]


def test_an_outlet_settles_a_story_that_names_no_place():
    row = one({"body": OURS, "来源": "潍坊晚报"})
    assert (row["city"], row["evidence"]) == ("潍坊市", "潍坊晚报")
    assert one({"body": OURS, "来源": "人民日报"})["scope"] == "none"


def test_a_home_and_an_outlet_file_do_the_same(tmp_path):
    assert one(OURS, home="宝鸡")["city"] == "宝鸡市"
    (tmp_path / "outlets.csv").write_text("outlet,place\n蓝鲸快讯,湖州市\n", encoding="utf-8")
    frame = pd.DataFrame({"body": [OURS], "paper": ["蓝鲸快讯"]})
    assert one(frame, outlets=tmp_path / "outlets.csv", outlet_column="paper")["city"] == "湖州市"


def test_an_outlet_settles_a_namesake():
    story = "鼓楼区昨天新开了一处社区食堂，鼓楼区的老人可以享受补贴。"
    assert [one(story, home=city)["code"] for city in ("福州", "徐州")] == ["350102", "320302"]


@pytest.mark.parametrize(
    ("story", "province"),
    [
        ("日本东京昨天发生地震，东京多条铁路停运。", "国外"),
        ("国务院常务会议决定，在全国范围内提高基础养老金标准，各地要抓紧落实。", "无地域"),
    ],
)
def test_a_local_papers_story_of_elsewhere_stays_there(story, province):
    assert one({"body": story, "outlet": "潍坊晚报"})["province"] == province


def test_further_subjects_are_listed_and_passing_mentions_are_not():
    row = one(
        {
            "title": "湛江、茂名、阳江今日停课",
            "body": "受台风影响，湛江、茂名、阳江三市今天全部停课。",
        }
    )
    cities = {row["city"], *(path.rpartition("/")[2] for path in row["also"].split(";"))}
    assert len({"湛江市", "茂名市", "阳江市"} & cities) >= 2
    assert pd.isna(one("襄阳开通两条夜间公交，来自北京的游客说很方便。")["also"])


def test_a_locality_gives_the_point_and_otherwise_the_seat_does():
    abroad, plain = locate(["美国芝加哥昨夜遭遇暴雪，芝加哥多所学校停课。", "洛阳牡丹盛开。"]).iloc
    assert abroad["locality"] == "芝加哥"
    assert (abroad["latitude"], abroad["longitude"]) == pytest.approx((41.9, -87.6), abs=0.2)
    seat = divisions().set_index("code").loc["410300"]
    assert pd.isna(plain["locality"])
    assert (plain["latitude"], plain["city_code"]) == (seat["latitude"], "410300")


def test_a_former_name_is_kept_for_old_boundaries():
    old, new = locate(["北京市崇文区一所小学昨天开学。", "北京市东城区一所小学昨天开学。"]).iloc
    assert (old["county"], old["former_name"]) == ("东城区", "崇文区")
    assert pd.isna(new["former_name"])


def test_a_former_parent_does_not_take_its_countys_story():
    found = locate(["巢湖市无为县一所小学开学。", "资阳市简阳市一家工厂起火。"])
    assert list(found["county"]) == ["无为市", "简阳市"]


def test_mentions_list_each_name_once_and_no_false_match():
    body = "女子晕倒在美容院。" + "我在杭州上班，" * 6 + "周末去绍 兴看朋友。"
    found = one({"title": "杭州的一天", "body": body}, mentions=True)["mentions"]
    assert [m["text"] for m in found] == ["杭州"] * 7 + ["绍 兴"]
    assert all(body[m["start"] : m["end"]] == m["text"] for m in found[1:])
    assert (found[0]["field"], found[-1]["place"]) == ("title", "浙江省/绍兴市")
    assert all(0.5 <= m["probability"] <= 1 for m in found)


def test_an_alias_adds_a_reading_and_leaves_the_built_in_one(tmp_path):
    (tmp_path / "aliases.csv").write_text("滨海新区,茂名市\n", encoding="utf-8")
    stories = ["滨海新区一条公路昨天通车。", "天津滨海新区一条公路昨天通车。"]
    assert list(locate(stories, aliases=tmp_path / "aliases.csv")["city"]) == ["茂名市", "天津市"]
