"""Which places are unusual, which articles a page holds, and the command."""

import random
import re
import tomllib
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from mainloc_core.analysis.selection import Selection
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.reporting import page, shortlist
from mainloc_core.reporting.day_counts import as_text
from mainloc_core.reporting.report import report
from mainloc_core.reporting.summary import page_figures
from mainloc_core.schema import CHINA_TIME
from pipelines.command import Exit
from tests.folders import folder_of, mainloc, row

LATEST = date(2024, 3, 31)
TOWNS = ("厦门市", "杭州市", "武汉市", "成都市", "西安市", "沈阳市")


def on(place, count=1, back=0, **columns):
    return [row(place, LATEST - timedelta(back), **columns)] * count


def weeks_of(*places, count=1, days=28):
    return [each for place in places for back in range(days) for each in on(place, count, back + 1)]


@pytest.fixture
def unusual(tmp_path):
    def found(rows, **flags):
        folder = folder_of(tmp_path / str(len(list(tmp_path.iterdir()))), rows)
        frame = report(folder, **flags)
        return dict(zip(frame["place"], frame["stories"], strict=True))

    return found


def figures_of(tmp_path, rows, **flags):
    return page_figures(folder_of(tmp_path / "out", rows), Selection(**flags), None)


def test_a_burst_is_given_with_its_most_reprinted_headline_first(tmp_path):
    burst = on("厦门市", 11, title="台风") + on("厦门市", 4, title="停航", story="ferry")
    folder = folder_of(
        tmp_path / "out", weeks_of("厦门市", "福州市", count=2) + burst + on("福州市", 4)
    )
    [found] = report(folder).to_dict("records")
    assert found.pop("day").date() == LATEST
    assert found == {
        "place": "福建省/厦门市",
        "stories": 12,
        "usual": 2,
        "articles": 15,
        "headlines": ["停航", *["台风"] * 11],
    }


def test_reprints_raise_no_alarm(unusual):
    assert unusual(weeks_of("厦门市") + on("厦门市", 60, story="one")) == {}
    old = [each for n in range(20) for each in on("厦门市", back=n + 1, story=f"old {n}")]
    again = [each for n in range(20) for each in on("厦门市", story=f"old {n}")]
    assert unusual(old + again) == {}


def test_without_stories_one_title_is_one_story(unusual):
    same = on("厦门市", 30, story=None, title="停航")
    assert unusual(weeks_of("厦门市") + same + on("福州市", 9, story=None)) == {"福建省/福州市": 9}


def test_an_event_is_told_once_at_the_smallest_place_that_explains_it(unusual):
    usual = weeks_of("杭州市")
    assert unusual(usual + on("思明区", 9) + on("厦门市")) == {"福建省/厦门市/思明区": 9}
    assert unusual(usual + on("思明区", 2) + on("湖里区", 2) + on("集美区", 2)) == {
        "福建省/厦门市": 6
    }
    assert unusual(usual + on("思明区", 9) + on("厦门市", 20)) == {"福建省/厦门市": 29}
    assert unusual(usual + on("思明区", 5) + on("福建省", 20)) == {"福建省": 25}
    assert unusual(usual + on("思明区", 9) + on("福州市", 20)) == {
        "福建省/福州市": 20,
        "福建省/厦门市/思明区": 9,
    }
    assert unusual(usual + on("法国", 9) + on("无地域", 50)) == {"国外/法国": 9}


def test_quiet_weekends_hide_no_burst_but_a_habit_of_bursts_does(unusual):
    def weekly(*counts):
        days = (each for back in range(28) for each in on("厦门市", counts[back % 7], back + 1))
        return [*weeks_of("杭州市"), *days, *on("厦门市", 14)]

    assert unusual(weekly(4, 4, 4, 4, 4, 0, 0)) == {"福建省/厦门市": 14}
    assert unusual(weekly(1, 1, 1, 1, 1, 1, 14)) == {}


def test_a_feed_that_grows_everywhere_is_not_news(unusual):
    grown = [each for town in TOWNS for each in on(town, 20)]
    assert unusual(weeks_of(*TOWNS, count=4) + grown + on("厦门市", 40)) == {"福建省/厦门市": 60}


def test_days_with_no_feed_are_not_quiet_days(unusual):
    assert unusual(weeks_of("厦门市", count=10, days=7) + on("厦门市", 12)) == {}
    assert unusual(weeks_of("厦门市", days=7) + on("厦门市", 12)) == {"福建省/厦门市": 12}
    assert unusual(weeks_of("厦门市", days=6) + on("厦门市", 12)) == {}


def test_chance_alone_seldom_raises_an_alarm(tmp_path):
    chance = np.random.default_rng(0)
    cities = [each.path for each in load_places().all if each.level == Level.CITY][:150]
    means = chance.lognormal(-0.5, 1.2, len(cities))
    rows = [
        each
        for back in range(35)
        for city, count in zip(cities, chance.poisson(means), strict=True)
        for each in on(city, count, back)
    ]
    figures = figures_of(tmp_path, rows)
    assert len(figures["recentDays"]) == 7
    assert len(figures["unusual"]) <= 2  # of over 1,000 places and days


def test_the_latest_day_is_the_folders_and_follows_the_selection(unusual):
    rows = weeks_of("厦门市", days=40) + on("厦门市", 12, title="台风") + on("福州市", 9, back=3)
    burst = {"福建省/厦门市": 12}
    assert unusual([*rows, row("厦门市", "2199-01-01")]) == burst
    assert unusual(rows, since=LATEST) == unusual(rows, match="台风") == burst
    assert unusual(rows, within="福州") == unusual(rows, since="2025") == {}
    assert unusual(rows, until="2024-03-28") == {"福建省/福州市": 9}


def test_the_weeks_before_since_are_compared_but_not_counted(tmp_path):
    times = ["2024-03-31 07:59", "2024-03-31 08:00", None]
    rows = weeks_of("厦门市") + [row("厦门市", time, title=str(time)) for time in times]
    figures = figures_of(tmp_path, rows, since="2024-03-31 08:00")
    assert figures["headlines"]["title"] == ["2024-03-31 08:00"]
    assert figures["undatedLeftOut"] == 1


def test_what_was_added_earlier_still_says_what_is_usual(unusual):
    night = pd.Timestamp("2024-04-01 02:00", tz=CHINA_TIME)
    rows = (
        weeks_of("厦门市", count=10) + on("厦门市", 10, added=night) + on("福州市", 9, added=night)
    )
    assert unusual(rows, added_since="2024-04-01") == {"福建省/福州市": 9}


def test_a_day_that_has_only_begun_is_marked(tmp_path):
    rows = weeks_of("厦门市", count=10) + on("厦门市")
    days = figures_of(tmp_path, rows)["recentDays"]
    assert [day.is_thin for day in days[:2]] == [True, False]


def test_a_large_folder_keeps_each_citys_newest_and_least_sure(tmp_path, monkeypatch):
    for name, size in [("_ALL_UP_TO", 30), ("_CROWDED", 5), ("_FROM_BUSY_DAYS", 30)]:
        monkeypatch.setattr(shortlist, name, size)
    chance, places = random.Random(0), [*TOWNS, "思明区", "湖里区"]
    rows = [
        row(chance.choice(places), LATEST - timedelta(n), id=str(n), confidence=chance.random())
        for n in range(900)
    ]
    held = set(figures_of(tmp_path, rows)["headlines"]["id"])
    assert len(held) < 150
    for town in TOWNS:
        own = [each for each in rows if each["city"] == town]
        least_sure = sorted(own, key=lambda each: each["confidence"])
        assert {each["id"] for each in own[:8] + least_sure[:8]} <= held


def test_a_large_folder_keeps_headlines_of_each_places_busiest_days(tmp_path, monkeypatch):
    for name, size in [("_ALL_UP_TO", 30), ("_FROM_BUSY_DAYS", 200)]:
        monkeypatch.setattr(shortlist, name, size)
    rows = weeks_of("杭州市", count=5, days=400) + weeks_of("厦门市", "思明区", days=400)
    peaks = [("杭州市", 30, 100), ("厦门市", 9, 200), ("思明区", 6, 300)]
    rows += [each for place, count, back in peaks for each in on(place, count, back, title=place)]
    titles = figures_of(tmp_path, rows)["headlines"]["title"]
    assert len(titles) < 250 and set(titles) >= {place for place, _, _ in peaks}


def test_days_are_written_as_counts_and_gaps():
    assert as_text(np.array([0, 2]), np.array([20, 40])) == "oBDwC"  # 40, 3 and 80


def test_english_names_are_those_of_real_places():
    assert tomllib.loads(page._part("english.toml")).keys() <= load_places().number.keys()


def test_both_languages_have_the_same_blanks():
    for both in tomllib.loads(page._part("words.toml")).values():
        english, chinese = (set(re.findall(r"{\w+}", both[lang])) for lang in ("en", "zh"))
        assert english == chinese


def test_the_command_writes_the_chosen_rows_and_refuses_a_wrong_destination(tmp_path, capsys):
    rows = on("厦门市", title="鹭岛") + on("杭州市", title="西湖")
    folder, file = folder_of(tmp_path / "out", rows), tmp_path / "new" / "morning.html"
    mainloc(capsys, "report", folder, "--within", "福建", "--lang", "zh", "--output", file)
    written = file.read_text(encoding="utf-8")
    assert "鹭岛" in written and "西湖" not in written and "zh-CN" in written[:50]
    for wrong, advice in [
        (folder / "a.html", "elsewhere"),
        (tmp_path / "a.xlsx", "mainloc export"),
    ]:
        assert advice in mainloc(capsys, "report", folder, "--output", wrong, code=Exit.USAGE).err
        assert not wrong.exists()
