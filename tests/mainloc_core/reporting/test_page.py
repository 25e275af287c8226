"""The report, in a real browser."""

import html
import json
import re
import shutil
import zipfile
from collections import Counter
from datetime import date, timedelta
from itertools import count

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.reporting import shortlist
from mainloc_core.reporting.report import report
from tests.folders import folder_of, row
from tests.support import ROOT, extract, news, save

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
HOSTILE = '</script><!--<img src=x onerror="document.title=1"> $style {count} $& (['
LONG_NAME = "积石山保安族东乡族撒拉族自治县"
LATEST = date(2024, 3, 31)
PROVINCES = [place.name for place in load_places().all if place.level == Level.PROVINCE]
SICHUAN = [each.path for each in load_places().all if re.fullmatch("四川省/[^/]+", each.path)]
CHENGDU = [each.path for each in load_places().all if each.path.startswith("四川省/成都市/")]


def archive():
    """Twelve years, with a daily article on 厦门 of late, and a burst there on the latest day."""
    for size, province in enumerate(PROVINCES):
        yield from [row(province, "2012-05-05", title="旧闻")] * (1 + size**2 // 8)
    for path in [*SICHUAN, *CHENGDU, "成都市", "成都市"]:
        yield row(path, "2015-01-01", title=f"{path}的消息")
    yield from [row("福州市", "2019-06-15", title="福州龙舟赛")] * 50
    yield row("福州市", "2019-06-30 23:59", title="福州月末夜市")
    yield row("福州市", "2019-07-01 00:00", title="福州月初早市")
    yield row("福州市", None, title="福州没有日期")
    for back in range(1, 40):
        yield row("厦门市", LATEST - timedelta(back), title=f"厦门日常{back}")
    for number in range(12):
        yield row("厦门市", LATEST, title=f"厦门台风{number}")
    yield from [row("厦门市", LATEST, title="厦门轮渡停航", story="ferry")] * 5
    yield from [row("法国", "2020-01-01", title="巴黎书展")] * 3
    yield row("无地域", "2020-01-01", title="如何挑选西瓜")
    yield row(LONG_NAME, "2020-01-01", title="长" * 500 + "x" * 500)
    doubt = {"evidence": "思明、鼓浪屿", "runner_up": "福建省/厦门市", "runner_up_confidence": 0.3}
    yield row("思明区", "2021-01-01", title="思明老街重开", confidence=0.41, **doubt)
    yield row("思明区", "2021-01-01", title="已经改过", confidence=0.01, corrected=True)
    yield row(
        "拉萨市", "2021-01-01", evidence="布达拉宫", id="007", text=None, link="http://a.test"
    )
    yield row(
        "西宁市",
        "2021-01-01",
        title=" ",
        text="<p>西宁今晨下了小雪。</p>",
        link="http://a.test/" * 9,
    )


ROWS = list(archive())


@pytest.fixture(scope="module")
def browser():
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, programs), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return folder_of(tmp_path_factory.mktemp("report") / "out", ROWS, kept=("link", "text"))


@pytest.fixture
def visit(browser, folder, tmp_path):
    """Opens a report. Any script error, refused content or request for anything fails the test."""
    trouble, pages, numbers = [], [], count()

    def opened(address="", device=DESKTOP, source=folder, **flags):
        file = tmp_path / f"report-{next(numbers)}.html"
        report(source, file, **flags)
        # Far from China, to show that the reader's time zone moves no date.
        page = browser.new_page(offline=True, timezone_id="America/Los_Angeles", **device)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda asked: file.name in asked.url or trouble.append(asked.url))
        page.goto(file.as_uri() + address)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().split())


def totals(page):
    labels, values = (page.locator(f"#totals {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(labels, values, strict=True))


def listed(page, selector="#places"):
    rows = page.locator(f"{selector} .bar").evaluate_all(
        "all => all.map(bar => [bar.firstChild.firstChild.textContent, bar.lastChild.textContent])"
    )
    return {name: int(number.replace(",", "")) for name, number in rows}


def press(page, name, inside="body"):
    page.locator(f"{inside} button", has_text=re.compile(f"^{name}")).first.click()


def focused(page):
    return page.evaluate(
        "document.activeElement === document.body || document.activeElement.innerText"
    )


def is_in_sight(page, selector):
    """Wholly inside the window, and not under anything."""
    return page.locator(selector).first.evaluate(
        """node => {
            const {x, top, bottom} = node.getBoundingClientRect();
            return top >= 0 && bottom <= innerHeight
                && node.contains(document.elementFromPoint(x + 4, top + 4));
        }"""
    )


def test_every_count_agrees_with_the_rows(visit):
    page = visit()
    assert listed(page) == Counter(each["province"] for each in ROWS)
    assert totals(page) == {
        "Articles": f"{len(ROWS):,}",
        "Domestic": f"{len(ROWS) - 4:,}",
        "Abroad": "3",
        "No single place": "1",
        "On 2024-03-31": "17",
        "Rejected records": "0",
        "Failed files": "0",
    }
    assert listed(page, "#countries") == {"法国": 3}
    assert page.locator("#map button").count() == 36


def test_one_provinces_busiest_month_can_be_read_in_a_long_archive(visit):
    page = visit()
    press(page, "福建", "#map")
    assert text(page, "#units [aria-pressed=true]") == "Year"
    press(page, "Month", "#units")
    assert text(page, "#time .reading") == "2019-06 51 articles"
    assert text(page, "#time .note") == (
        "The busiest month is 2019-06, with 51. Not shown for having no date: 1."
    )
    assert page.locator("#time .level").all_text_contents() == ["0", "20", "40", "60"]
    assert page.locator("#time .tick").all_inner_texts() == [
        f"{y}-01" for y in range(2014, 2024, 2)
    ]
    press(page, "Zoom in")
    assert text(page, "#count") == "51 articles 2019-06-01 to 2019-06-30"
    assert (listed(page), text(page, "#time .reading")) == (
        {"福州市": 51},
        "2019-06-15 50 articles",
    )
    page.locator("#time summary").click()
    assert page.locator("#time tr").nth(30).inner_text().split() == ["2019-06-30", "1"]


def test_a_range_is_chosen_by_a_button_or_by_typing(visit):
    page = visit("#unit=week")
    press(page, "7 days")
    assert listed(page) == {"福建省": 23}
    page.locator("#from").focus()
    page.keyboard.type("03292024")
    assert text(page, "#count") == "19 articles 2024-03-29 to 2024-03-31"
    press(page, "Week")
    assert text(page, "#time .reading") == "2024-03-29 to 2024-03-31 19 articles"
    page.locator("#to").fill("2020-01-01")
    assert text(page, "#time") == "No articles on these dates. Not shown for having no date: 1."
    press(page, "All dates")
    assert text(page, "#count") == f"{len(ROWS):,} articles"


def test_values_are_read_by_keyboard(visit):
    page = visit("#place=福建省&from=2019-05-01&to=2019-07-31&unit=month")
    chart = page.locator("#time").get_by_role("slider")
    for key, value in [("ArrowRight", "2019-07, 1 article"), ("Home", "2019-05, 0 articles")]:
        chart.press(key)
        assert chart.get_attribute("aria-valuetext") == value
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")  # the new chart has the focus
    assert text(page, "#time .reading") == "2019-07-02 0 articles"


def test_values_are_read_by_touch(visit):
    page = visit("#place=福建省&from=2019-05-01&to=2019-07-31&unit=month", PHONE)
    chart = page.locator("#time .plot")
    chart.tap(position={"x": chart.bounding_box()["width"] - 10, "y": 20})
    assert text(page, "#time .reading") == "2019-07 1 article"
    page.locator("#time").get_by_label("Previous").tap()
    assert text(page, "#time .reading") == "2019-06 51 articles"


def test_doubtful_answers_show_their_evidence(visit):
    page = visit()
    first = page.locator("#least-sure li").first
    assert first.locator("mark").inner_text() == "思明"
    for part in ("厦门市/思明区 0.41", "or 福建省/厦门市 0.30", "思明、鼓浪屿", "news.jsonl, row"):
        assert part in first.inner_text()
    assert "已经改过" not in text(page, "#least-sure")


def test_untitled_articles_have_something_to_read(visit):
    page = visit("#place=西藏自治区/拉萨市")
    for part in ("Mentions 布达拉宫", "id 007", "news.jsonl, row", "--keep-columns"):
        assert part in text(page, "#sample")
    press(page, "青海", "#map")
    assert text(page, "#sample .headline > bdi >> nth=0") == "西宁今晨下了小雪。"
    assert "a.test" not in page.content()


def test_links_reloading_and_back_keep_the_view(visit):
    def view(page):
        parts = ("#trail", "#count", "#units [aria-pressed=true]", "#unusual-heading")
        return [text(page, part) for part in parts]

    page = visit()
    views = [view(page)]
    steps = [("福建", "#map"), ("厦门", "#places"), ("4 weeks", "#range"), ("Week", "#units")]
    for step in [*steps, ("03-30", "#unusual-days")]:
        press(page, *step)
        assert view(page) not in views
        views.append(view(page))
    linked = visit("#" + page.url.partition("#")[2], PHONE)
    assert view(linked) == views[-1]
    assert is_in_sight(linked, "#trail")
    page.reload()
    while views:
        page.locator("#count", has_text=views[-1][1]).wait_for()
        assert view(page) == views.pop()
        page.go_back()


def test_an_address_may_name_a_place_in_any_usual_way(visit):
    page = visit()
    for written, place, articles in [
        ("福建", "福建省", 130),
        ("厦门", "厦门市", 58),
        ("福建/厦门/", "厦门市", 58),
        ("厦门市思明区", "思明区", 2),
        ("350203", "思明区", 2),
        ("xiamen", "厦门市", 58),
        ("吉林", "吉林省", 5),
        ("海南", "海南省", 51),
        ("法国", "法国", 3),
        ("福建省/三明市", "三明市", 0),
        ("日本", "日本", 0),
    ]:
        page.goto(page.url.partition("#")[0] + f"#place={written}")
        page.reload()
        assert (text(page, "#trail strong"), text(page, "#count")) == (
            place,
            f"{articles} articles",
        )


def test_a_wrong_address_is_said_to_be_wrong(visit):
    page = visit("#place=<img src=x>%E4&from=2024-13-45&to=0001-01-01&unit=constructor&day=x&map=x")
    assert text(page, "#position") == f"All places {len(ROWS):,} articles"
    assert "<img src=x>" in text(page, "#unknown") and is_in_sight(page, "#unknown")
    assert "not a place in this report" in text(visit("#place=浙江", within="福建"), "#unknown")
    page = visit("#place=鼓楼区")
    assert page.locator("#unknown button").count() == 4
    press(page, "福建", "#unknown")
    assert text(page, "#trail strong") == "鼓楼区" and not page.locator("#unknown").is_visible()


def test_a_double_click_chooses_once(visit):
    page = visit()
    page.locator("#places button").first.dblclick()
    assert page.locator("#trail > *").count() == 2
    page.locator("#map button", has_text="福建").dblclick()
    assert text(page, "#trail strong") == "福建省"
    page.locator("#time").get_by_label("Previous").dblclick()  # but this is two steps
    assert text(page, "#time .reading").startswith("2022 ")


def test_places_have_their_english_names(visit):
    assert "香港特别行政区 Hong Kong" in text(visit(), "#places")


def dots(page):
    return page.locator("#seats svg > circle")


def test_cities_and_counties_are_dots_on_their_seats(visit):
    page = visit("#place=福建省")
    xiamen, fuzhou = (dot.bounding_box() for dot in dots(page).all())
    assert fuzhou["x"] > xiamen["x"] and fuzhou["y"] < xiamen["y"]
    assert "in no single city: 19." in text(page, "#seats .note")
    dots(page).nth(1).hover()
    assert text(page, "#seats .reading") == "福州市 Fuzhou 53 articles"
    dots(page).first.click()
    assert (text(page, "#trail strong"), dots(page).count()) == ("厦门市", 1)
    assert text(page, "#seats .reading") == "思明区 Siming 2 articles"
    page.go_back()
    press(page, "7 days")
    assert (dots(page).count(), text(page, "#seats .reading")) == (1, "厦门市 Xiamen 23 articles")


def test_the_map_works_by_keyboard_and_by_touch(visit):
    page = visit("#place=福建省")
    page.locator("#seats").get_by_role("slider").press("ArrowRight")
    page.keyboard.press("Enter")
    assert text(page, "#trail strong") == "福州市"
    page = visit("#place=福建省", PHONE)
    dots(page).nth(1).tap()
    assert text(page, "#trail strong") == "福建省"
    page.locator("#seats button", has_text="Open").tap()
    assert text(page, "#trail strong") == "福州市"


def outlines_file(path, codes):
    def square(code, west):
        ring = [[west, 25], [west + 1, 25], [west + 1, 26], [west, 26], [west, 25]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"adcode": code}, "geometry": geometry}

    features = [square(code, 116 + position) for position, code in enumerate(codes)]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_outlines_are_shaded_and_codes_that_do_not_join_are_listed(visit, tmp_path, caplog):
    file = outlines_file(tmp_path / "a.geojson", [350200, "156350400", 330100, 359900])
    page = visit(within="福建", outlines=file)
    shapes = page.locator("#seats svg > path[class^=shade]")
    assert [each.get_attribute("class") for each in shapes.all()] == ["shade-5", "shade-0"]
    assert dots(page).count() == 1  # 福州 has articles, and no outline
    shapes.nth(1).hover()
    assert text(page, "#seats .reading") == "三明市 Sanming 0 articles"
    for listing in (page.locator("#unjoined").text_content(), caplog.text):
        assert "359900" in listing and "350100 福州市" in listing and "330100" not in listing
    with pytest.raises(UsageError, match="give outlines of the same level"):
        visit(within="四川", outlines=file)


def test_originals_are_links_and_excerpts_are_shown(visit, tmp_path):
    links = ["https://a.test/1?b=2", "HTTP://a.test/2"]
    others = ["javascript:alert(1)//http://a", "data:text/html,x", "//a.test", "file:///a", None]
    rows = [row("厦门市", title="消息", url=url) for url in links + others]
    rows += [row("福州市", title="消息", evidence="福州", excerpt="福州昨夜下了雨。")]
    page = visit(source=folder_of(tmp_path / "out", rows, excerpts=True))
    assert {link.get_attribute("href") for link in page.locator("a").all()} == set(links)
    assert text(page, "#sample .excerpt") == "福州昨夜下了雨。"
    assert text(page, "#sample .excerpt mark") == "福州"


def test_the_page_says_what_was_chosen(visit, tmp_path):
    night = pd.Timestamp("2024-04-01 02:00", tz="Asia/Shanghai")
    wanted = {"title": "暴雨", "topics": "水灾;天气", "added": night, "confidence": 0.9}
    misses = [{"title": "晴"}, {"topics": "天气"}, {"added": None}, {"confidence": 0.5}]
    rows = [row("厦门市", **{**wanted, **miss}) for miss in [{}, *misses]]
    source = folder_of(tmp_path / "out", rows, topics=("水灾", "天气"))
    page = visit(
        source=source, match="雨", topic="水灾", added_since="2024-04-01", min_confidence=0.75
    )
    assert totals(page)["Articles"] == "1"
    for said in ("Added since 2024-04-01", "Topic: 水灾", "雨 in titles only", "0.75 or more"):
        assert said in text(page, "#about")
    assert "雨 in titles and in link, text" in text(visit(match="雨"), "#about")


def test_the_least_confident_say_where_they_become_a_sample(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlist, "_ALL_UP_TO", 10)
    rows = [row("厦门市", LATEST + timedelta(n), confidence=n / 100) for n in range(50)]
    page = visit(source=folder_of(tmp_path / "out", rows))
    press(page, "Show more", "#least-sure")
    items = page.locator("#least-sure li").all_inner_texts()
    assert [at for at, item in enumerate(items) if "this is a sample" in item] == [8]
    assert "0.07" in items[7] and "0.42" in items[8]


def test_unusual_places_follow_the_chosen_place_and_tell_an_event_once(visit, tmp_path):
    rows = [row("杭州市", LATEST - timedelta(back)) for back in range(1, 29)]
    rows += [row(place, LATEST) for place in ["厦门市"] * 20 + ["思明区", "武汉市"] * 9]
    page = visit(source=folder_of(tmp_path / "out", rows))
    names = page.locator("#unusual h3 button")
    assert names.all_inner_texts() == ["厦门市", "武汉市"]
    press(page, "福建", "#map")
    assert (names.all_inner_texts(), text(page, ".badge")) == (["厦门市"], "1")
    press(page, "思明区 9", "#unusual")
    assert names.all_inner_texts() == ["思明区"]


def test_choosing_a_city_or_a_county_changes_every_part(visit):
    page = visit("#place=福建省")
    press(page, "厦门", "#places")
    assert listed(page) == {"(no finer place)": 56, "思明区": 2}
    assert "福州" not in text(page, "#sample") + text(page, "#least-sure")
    assert text(page, "#time .reading") == "2024 56 articles"
    assert text(page, "#confidence .reading") == "0.9–1.0 57 articles"
    press(page, "思明", "#places")
    assert text(page, "#time .reading") == "2021 2 articles"
    assert "台风" not in text(page, "#sample")


@pytest.mark.parametrize("device", [DESKTOP, PHONE])
def test_a_new_list_is_seen_from_its_top(visit, device):
    page = visit("#place=四川省", device)
    press(page, "Show all", "#places")
    page.evaluate("scrollBy(0, document.querySelector('#places').getBoundingClientRect().top - 70)")
    assert not is_in_sight(page, "#places-heading")
    press(page, "成都", "#places")
    assert len(listed(page)) == len(CHENGDU) + 1
    assert is_in_sight(page, "#places-heading") and is_in_sight(page, "#places li")


def test_the_focus_survives_each_choice(visit):
    page = visit("#place=北京市")
    for name, inside, after in [
        ("福建", "#map", "福建"),
        ("厦门", "#places", "厦门市"),
        ("思明", "#places", "思明区"),
        ("‹", "#up", "‹"),
        ("Month", "#units", "Month"),
        ("7 days", "#range", "7 days"),
        ("All places", "#trail", "All places"),
    ]:
        page.locator(f"{inside} button", has_text=name).press("Enter")
        assert str(focused(page)).startswith(after)


def test_on_a_phone_a_tap_changes_what_is_in_sight(visit):
    page = visit(device=PHONE)
    page.locator("#map button", has_text="福建").tap()
    assert text(page, "#trail strong") == text(page, "#places-heading") == "福建省"
    assert is_in_sight(page, "#trail") and is_in_sight(page, "#places li")


def test_long_names_are_whole_and_nothing_is_wider_than_a_small_phone(visit):
    small = {**PHONE, "viewport": {"width": 320, "height": 568}}
    page = visit(f"#place=甘肃省/临夏回族自治州/{LONG_NAME}", small)
    assert LONG_NAME in listed(page)
    spilling = page.locator(
        ".bar span, #map button, #trail, .headline, .choices button"
    ).evaluate_all(
        "all => all.filter(node => node.scrollWidth > node.clientWidth + 3).map(n => n.innerText)"
    )
    assert spilling == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320


CONTRASTS = """() => {
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => .2126 * linear(r) + .7152 * linear(g) + .0722 * linear(b) + .05;
    const behind = node => {
        const colour = channels(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    const texts = [...document.querySelectorAll("body *")].filter(node => node.offsetParent
        && [...node.childNodes].some(child => child.nodeType === 3 && child.data.trim()));
    return texts.map(node => {
        const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
        return [Math.max(ratio, 1 / ratio), node.innerText];
    });
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast_in_both_themes(visit, scheme):
    page = visit("#place=福建省/厦门市/思明区", {**DESKTOP, "color_scheme": scheme})
    shades = page.locator("#map button").evaluate_all("tiles => tiles.map(tile => tile.className)")
    assert len(set(shades)) == 6
    assert min(page.evaluate(CONTRASTS))[0] >= 4.5
    red = page.evaluate("getComputedStyle(document.body).backgroundColor").split(",")[0][4:]
    assert (int(red) < 60) == (scheme == "dark")


def test_print_has_its_charts_and_whole_lists_in_dark_ink(visit):
    page = visit(device={**DESKTOP, "color_scheme": "dark"})
    assert page.locator("#places li:visible").count() == 10
    page.emulate_media(media="print")
    assert page.locator("#places li:visible").count() == 36
    assert page.locator("#unusual .headlines li:visible").count() == 12
    assert page.locator(".choices:visible, .more:visible").count() == 0
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(27, 42, 50)"
    # Printers leave backgrounds out, so the charts must be there without any.
    page.add_style_tag(content="* { background: none !important }")
    for chart, marks in [("#time .plot", "#time path"), ("#places li >> nth=0", "#places i")]:
        drawn = page.locator(chart).screenshot()
        page.add_style_tag(content=f"{marks} {{ visibility: hidden }}")
        assert page.locator(chart).screenshot() != drawn


def test_unusual_places_come_first_with_their_headlines(visit):
    page = visit()
    assert text(page, "#unusual-heading") == "Unusual on 2024-03-31"
    assert text(page, "#unusual").startswith(
        "厦门市 福建省 13 new stories Usually 1 a day 17 with reprints 厦门轮渡停航 5 copies"
    )
    assert is_in_sight(page, "#unusual .headline")
    press(page, "厦门市", "#unusual")
    assert text(page, "#time .reading") == "2024-03-31 17 articles"
    assert is_in_sight(page, "#time .reading")
    press(page, "03-30")
    assert text(page, "#unusual").startswith("No place had unusually many new stories.")


def test_the_chinese_page_of_one_province_has_no_english(visit):
    page = visit(within="福建", since="2019", match="厦门|思明", lang="zh")
    assert page.locator("html").get_attribute("lang") == "zh-CN"
    assert (text(page, "h1"), listed(page)) == ("福建省新闻报告", {"厦门市": 57})
    assert not page.locator("#map").is_visible()
    labels = page.locator("[aria-label]").evaluate_all("all => all.map(node => node.ariaLabel)")
    shown = " ".join([page.title(), text(page, "body"), *labels])
    assert set(re.findall("[A-Za-z]{2,}", shown)) == {
        "mainloc",
        "out",
        "news",
        "jsonl",
        "link",
        "text",
    }


def test_the_page_follows_the_chosen_boundaries(visit, tmp_path):
    rows = [row("济南市莱芜区"), row("济南市历下区")]
    page = visit("#place=山东省", source=folder_of(tmp_path / "out", rows), boundaries=2015)
    assert listed(page) == {"济南市": 1, "莱芜市": 1}
    assert "Boundaries of 2015" in text(page, "#about")


def test_users_text_stays_text(visit, tmp_path):
    fields = ("id", "title", "outlet", "evidence", "runner_up")
    everywhere = {**dict.fromkeys(fields, HOSTILE), "source_file": "<img src=x>"}
    rows = [
        row("拉萨市", **everywhere),
        row("拉萨市", **{HOSTILE: f"昨夜下了雪{html.escape(HOSTILE)}"}),
    ]
    source = folder_of(tmp_path / "<img src=x>$title", rows, kept=[HOSTILE])
    page = visit(source=source, match="img|</script>")
    assert set(page.locator("#sample .headline > bdi").all_inner_texts()) == {
        HOSTILE,
        f"昨夜下了雪{HOSTILE}",
    }
    assert page.locator("#least-sure mark").inner_text() == HOSTILE
    assert text(page, "#name") == "<img src=x>$title"
    assert (page.locator("img").count(), page.title()) == (0, "mainloc report")


def test_failed_files_and_rejects_are_told(visit, tmp_path):
    save(tmp_path / "in" / "good.jsonl", [*map(news, range(20)), {"id": "x", "body": ""}])
    (tmp_path / "in" / "<b>cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08\x00 not whole")
    extract(tmp_path / "in", tmp_path / "out")
    page = visit(source=tmp_path / "out")
    assert totals(page).items() >= {"Rejected records": "1", "Failed files": "1"}.items()
    assert text(page, "#alert").startswith("1 file could not be read")
    press(page, "See why")
    assert is_in_sight(page, "#failed li") and "<b>cut.jsonl.gz" in text(page, "#failed")
    assert "good.jsonl no text row 21" in text(page, "#rejects")
    assert text(page, "#time") == "These articles have no dates."
    page = visit(source=tmp_path / "out", lang="zh")
    assert text(page, "#failed").endswith(
        "cut.jsonl.gz 文件不完整或已损坏，请重新下载或导出。 英文原文"
    )
    assert "good.jsonl 没有文本 第 21 行" in text(page, "#rejects")


def test_a_folder_of_format_1_has_a_page(visit, tmp_path):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "output_format_1.zip") as packed:
        packed.extractall(tmp_path / "out")
    page = visit(source=tmp_path / "out")
    assert listed(page) == Counter(pd.read_parquet(tmp_path / "out")["province"])
    assert totals(page)["Rejected records"] == "1"
    assert page.locator("#sample li").count() == len(pd.read_parquet(tmp_path / "out"))


@pytest.mark.parametrize("flags", [{}, {"within": "厦门"}])
def test_a_folder_with_no_rows_has_a_page(visit, tmp_path, flags):
    page = visit(source=folder_of(tmp_path / "out", []), **flags)
    assert (totals(page)["Articles"], text(page, "#sample")) == ("0", "None.")
