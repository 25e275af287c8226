"""Invented articles, and the shortest ways to run the product on them."""

import json
import random
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd

from mainloc_core.model.choice import ModelChoice
from pipelines import extract as extract_command
from pipelines.extract import SAMPLE
from pipelines.run import update_folder
from pipelines.runners import RunnerChoice

ROOT = Path(__file__).parent.parent
HARD_CASES = ROOT / "mainloc_core" / "training" / "cases" / "hard_cases.jsonl"
ARTICLES = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
EXTRACT = [sys.executable, "-m", "pipelines.extract"]
_WORDS = """居民 记得 今年 活动 展览 观众 作品 学生 老师 工人 设备 计划 开始 结束 讨论
    准备 参加 表示 认为 希望 继续 改善 服务 质量 价格 订单 产品 技术 经验 故事 朋友 的"""


def articles(numbers, padding=0):
    """The sample over and over, with each number as an id."""
    chosen = ((number, ARTICLES[number % len(ARTICLES)]) for number in numbers)
    return [{**a, "id": str(number), "body": a["body"] * (1 + padding)} for number, a in chosen]


def prose(seed, clauses=14):
    """Invented text that no other seed gives. With more clauses it goes on from the same start."""
    chance, words = random.Random(seed), _WORDS.split()
    return "".join("".join(chance.choices(words, k=5)) + "，" for _ in range(clauses))


def news(number, town="厦门市", clauses=14, **fields):
    """An article with a text of its own, and with the number as its id."""
    body = f"{town}昨日举行活动，{town}居民到场。{prose(number, clauses)}"
    return {"id": str(number), "title": f"活动{number}", "body": body, **fields}


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def save(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8") as file:
        file.write(json_lines(records))
    return path


def rows_in(folder, without=(), **settings):
    """Without `added`, in which any two runs differ, unless it is asked for by name."""
    rows = pd.read_parquet(folder, **settings).astype({"province": str}).drop(columns=list(without))
    if "columns" not in settings:
        rows = rows.drop(columns="added", errors="ignore")
    return rows.sort_values(
        [name for name in ("id", "source_file", "source_row") if name in rows]
    ).reset_index(drop=True)


def ids_in(folder):
    return sorted(map(int, pd.read_parquet(folder)["id"]))


def command(*arguments, **settings):
    """Run `mainloc` as a process."""
    script = Path(sys.executable).with_name("mainloc")
    return subprocess.run(
        [script, *map(str, arguments)], capture_output=True, text=True, timeout=240, **settings
    )


@cache
def default_model():
    return ModelChoice.of(device="cpu")


def extract(inputs, output, runners=None, **flags):
    """Run `extract` in this process, with its flags as keywords, and give the run's record."""
    named = [str(path) for path in (inputs if isinstance(inputs, list) else [inputs])]
    arguments = ["--input", *named, "--output", str(output), "--device", "cpu"]
    for name, value in flags.items():
        if value is not None and value is not False:
            values = value if isinstance(value, list | tuple) else [] if value is True else [value]
            arguments += [f"--{name.replace('_', '-')}", *map(str, values)]
    request, found = extract_command.prepare(extract_command.build_parser().parse_args(arguments))
    return update_folder(request, found, runners or RunnerChoice.of(workers=1))


def runners_that(after_stage):
    """The direct runner in one process, which calls `after_stage(stage, tasks)` as each ends."""

    class Watched(RunnerChoice):
        def start(self, model, shards):
            runner = super().start(model, shards)
            run = runner.run

            def run_and_call(stage, tasks):
                run(stage, tasks)
                if tasks:
                    after_stage(stage, tasks)

            runner.run = run_and_call
            return runner

    return Watched.of(workers=1)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
