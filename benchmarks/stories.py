"""Recall, precision and speed of finding reprints, on any JSON Lines files with title and body.

    python -m benchmarks.stories FILE... [--pairs N]

Recall is measured on copies made here, which are located like any article. Precision needs a
reader: --pairs prints a seeded sample of the pairs that were found and whose bodies differ.
"""

import argparse
import json
import random
import re
import time

import fsspec
import numpy as np
import pyarrow as pa

from mainloc_core import locate
from mainloc_core.archive.dates import read_date
from mainloc_core.output.folder.columns import places_of, with_columns
from mainloc_core.output.matching.stories import StoryFinder, sketch_columns
from mainloc_core.text.folding import fold
from mainloc_core.text.markup import plain_text

BATCH, COPIES, SHORTEST_COPIED = 500, 1000, 100
LEVELS = ("province", "city", "county", "country")
BYLINES = (
    "新华社北京5月6日电（记者 王明）",
    "本报讯（记者 李华 通讯员 张伟）",
    "【环球网综合报道】",
    "来源：晨光日报 作者：赵敏\n",
    "据晨光新闻客户端消息，",
    "原标题：一件大家都在关心的事情有了新的进展\n",
    "晨光网5月6日讯 ",
    "2024-05-06 08:30 发布于本地\n",
)
FOOTERS = (
    "（责任编辑：陈静）",
    "\n来源：晨光日报 编辑：刘洋 审核：周涛",
    "\n免责声明：本文转载自其他媒体，仅代表作者本人观点，与本站无关。如有侵权，请联系我们删除。",
    "\n扫描二维码，关注我们的公众号，获取更多本地资讯。返回首页，查看更多",
)


def with_byline(body, chance):
    return chance.choice(BYLINES) + body


def with_footer(body, chance):
    return body + chance.choice(FOOTERS)


def cut(body, chance):
    return body[: int(len(body) * chance.uniform(0.5, 0.95))]


def with_everything(body, chance):
    return with_footer(with_byline(cut(body, chance), chance), chance)


def credited(body, chance):
    return with_footer(with_byline(body, chance), chance)


def unchanged(body, _):
    return body


# What is done to the first of a pair, and to the second, which also gets another headline.
KINDS = {
    "headline": (unchanged, unchanged),
    "byline": (unchanged, with_byline),
    "footer": (unchanged, with_footer),
    "cut ending": (unchanged, cut),
    "all four": (unchanged, with_everything),
    "each its own byline and footer": (credited, credited),
}


def read(paths):
    for path in paths:
        with fsspec.open(path, "rt", encoding="utf-8", compression="infer") as lines:
            for record in map(json.loads, lines):
                texts = (plain_text(record.get(name) or "") for name in ("title", "body"))
                yield *texts, read_date(record["published"]) if record.get("published") else None


def rows_of(articles):
    """As a run has them when it looks for their stories."""
    tables = []
    for start in range(0, len(articles), BATCH):
        titles, bodies, times = zip(*articles[start : start + BATCH], strict=True)
        found = locate([{"title": t, "body": b} for t, b in zip(titles, bodies, strict=True)])
        columns = {name: pa.array(found[name]).cast(pa.string()) for name in LEVELS}
        columns["published"] = pa.array(times, pa.timestamp("us", "UTC"))
        tables.append(pa.table(columns | sketch_columns(titles, bodies)))
    return pa.concat_tables(tables)


def stories_of(rows):
    """The first row of each row's story."""
    unnamed = {"story": pa.nulls(len(rows), pa.string()), "key": np.arange(len(rows), dtype="u8")}
    finder = StoryFinder(None, [])
    finder.add(with_columns(rows, unnamed))
    names = finder.with_stories(rows)["story"].to_numpy()
    _, firsts, stories = np.unique(names, return_index=True, return_inverse=True)
    return firsts[stories]


def recall(articles, rows, first_change, second_change):
    """The shares of copies that get their original's story: of those placed alike, and of all."""
    chance = random.Random(1)
    long_enough = [n for n, (_, body, _) in enumerate(articles) if len(body) >= SHORTEST_COPIED]
    numbers = chance.sample(long_enough, min(COPIES, len(long_enough)))
    chosen = [articles[n] for n in numbers]
    originals = rows_of([(title, first_change(body, chance), at) for title, body, at in chosen])
    copies = rows_of([("另一个标题", second_change(body, chance), at) for _, body, at in chosen])
    others = rows.filter(~np.isin(np.arange(len(rows)), numbers))
    firsts = stories_of(pa.concat_tables([originals, others, copies]))
    is_found = firsts[: len(chosen)] == firsts[-len(chosen) :]
    is_placed_alike = places_of(originals).to_numpy() == places_of(copies).to_numpy()
    return is_found[is_placed_alike].mean(), is_found.mean()


def overlap(one, other):
    """The share of the shorter text's runs of five characters that the longer has too."""
    texts = (re.sub(r"\W", "", fold(body or title)) for title, body, _ in (one, other))
    ours, theirs = ({text[at : at + 5] for at in range(len(text) - 4)} or {text} for text in texts)
    return len(ours & theirs) / min(len(ours), len(theirs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--pairs", type=int, default=0, help="print so many pairs to read")
    parser.add_argument("--seed", type=int, default=1, help="of that sample")
    flags = parser.parse_args()
    articles = list(read(flags.files))
    rows, began = rows_of(articles), time.process_time()
    firsts = stories_of(rows)
    print(f"{len(articles):,} articles, matched in {time.process_time() - began:.2f} s of CPU")
    for kind, changes in KINDS.items():
        alike, of_all = recall(articles, rows, *changes)
        print(f"Recall, {kind}: {alike:.1%} of copies placed alike, and {of_all:.1%} of all")

    found = [(articles[first], articles[n]) for n, first in enumerate(firsts) if first != n]
    pairs = [(one, other) for one, other in found if one[1] != other[1]]
    print(f"{len(found):,} were taken for reprints, {len(pairs):,} of them with another body")
    for pair in random.Random(flags.seed).sample(pairs, min(flags.pairs, len(pairs))):
        print(f"\n{overlap(*pair):.0%} of the shorter text is in the longer")
        for title, body, _ in pair:
            print(f"  {title[:30]} | {body[:60]!r} … {body[-20:]!r} ({len(body):,})")


if __name__ == "__main__":
    main()
