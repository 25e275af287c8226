"""Renew docs/report.png from invented articles: python scripts/draw_report.py [FOLDER]

It needs Chromium and a Chinese font. FOLDER keeps the articles, the output and both pages.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.reporting.report import report

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
LAST_DAY, DAYS, ARTICLES_A_DAY = date(2024, 7, 19), 80, 150
OUTLETS = ("晨光日报", "晨光晚报", "远山新闻网", "青禾客户端")
EVERYDAY = """老街完成改造 新建三座口袋公园 图书馆延长开放时间 公交新线路开通 夜市迎来客流高峰
    早稻陆续开镰 举办青年招聘会 博物馆推出暑期展览 社区食堂开张 河道整治见效"""
EVENTS = {
    "厦门市": "启动防台风应急响应 轮渡全线停航 景区临时关闭 学校停课一天 开放避险安置点",
    "宜昌市": "龙舟赛今日开桨 沿江道路临时管制 增开观赛公交专线 江边酒店客房紧俏 六十支队伍参赛",
    "大理白族自治州": "民宿迎来订房高峰 古城实行预约入园 加开旅游列车 夜间巡游亮相 增设停车场",
}
WORDS = """居民 记得 今年 活动 展览 观众 作品 学生 老师 工人 设备 计划 开始 结束 讨论 准备 参加
    表示 认为 希望 继续 改善 服务 质量 价格 订单 产品 技术 经验 故事 朋友"""


def invented_articles() -> Iterator[dict[str, str]]:
    chance, places = random.Random(1), load_places()
    towns = [each for each in places.all if each.level == Level.CITY]
    towns += [each for each in places.all if each.level == Level.COUNTY][::9]
    towns += [each for each in places.all if each.level == Level.PROVINCE] * 2
    names = [town.path.replace("/", "") for town in towns]
    sizes = {
        name: chance.lognormvariate(0, 0.7) for name in places.provinces_by_short_name.values()
    }
    weights = [sizes[town.path.partition("/")[0]] * chance.paretovariate(3) for town in towns]
    for name in EVENTS:
        names.append(name)
        towns.append(places[place_named(name)])
        weights.append(sum(weights) / 90)
    elsewhere = ["", "", "", "", "", "法国", "日本", "巴西", "肯尼亚", "泰国"]

    def article(name: str, short: str, topic: str, day: date) -> dict[str, str]:
        filler = "，".join("".join(chance.choices(WORDS.split(), k=5)) for _ in range(8))
        return {
            "title": f"{short}{topic}",
            "body": f"{name}{topic}，{short}居民十分关注。{filler}。",
            "date": f"{day} {chance.randrange(6, 22):02}:{chance.randrange(60):02}",
            "outlet": chance.choice(OUTLETS),
        }

    for back in range(DAYS):
        day = LAST_DAY - timedelta(back)
        count = round(chance.gauss(ARTICLES_A_DAY * (0.6 if day.weekday() > 4 else 1), 10))
        for number in chance.choices(range(len(towns)), weights, k=count):
            yield article(names[number], towns[number].short, chance.choice(EVERYDAY.split()), day)
        for name in chance.choices(elsewhere, k=count // 12):
            yield article(name, name, chance.choice(EVERYDAY.split()), day)
    for extra, (name, topics) in enumerate(EVENTS.items()):
        for number, topic in enumerate((topics.split() + EVERYDAY.split())[: 15 - extra]):
            story = article(name, places[place_named(name)].short, topic, LAST_DAY)
            for copy in range(max(1, 8 - extra - 2 * number)):
                yield {**story, "outlet": OUTLETS[copy % len(OUTLETS)]}


def draw(folder: Path) -> None:
    articles, output = folder / "articles.jsonl", folder / "invented-news"
    with articles.open("w", encoding="utf-8") as file:
        for number, article in enumerate(invented_articles()):
            link = f"https://news.example/{number}"
            print(json.dumps({"url": link, **article}, ensure_ascii=False), file=file)
    extract = [sys.executable, "-m", "pipelines.extract", "--input", articles, "--output", output]
    subprocess.run(list(map(str, extract)), check=True)
    for lang in ("en", "zh"):
        report(output, folder / f"{lang}.html", lang=lang)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto((folder / "en.html").resolve().as_uri())
        bottom = page.locator("#time-card").evaluate("card => card.offsetTop + card.offsetHeight")
        clip = {"x": 0, "y": 0, "width": 1200, "height": bottom + 14}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)  # type: ignore[arg-type]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
