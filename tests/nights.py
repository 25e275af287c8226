"""Seeded nights of a careless crawler, with real kills, checked against a simple oracle.

    python -m tests.nights --kills 1000

Each run is a fork of this process, which has the libraries and the model loaded already.
"""

import argparse
import gc
import gzip
import json
import logging
import os
import random
import signal
import sys
import tempfile
import threading
import traceback
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mainloc_core.output import writing
from mainloc_core.output.folder import blocks, index
from mainloc_core.output.matching import stories, tasks
from mainloc_core.output.output import open_output
from mainloc_core.output.planning import plan
from pipelines.command import set_up_process
from pipelines.extract import SAMPLE
from tests.support import extract, json_lines, prose

TOWNS = ("厦门市", "洛阳市", "蓝鲸纺织厂")
ALIASES = ("蓝鲸纺织厂,绍兴市", "蓝鲸纺织厂,桂林市", "洛阳市,ignore")
NIGHTS_IN_A_LIFE = 25


class Version(NamedTuple):
    """A version of an article. Reprints are other articles with the same `text`."""

    article: int
    text: int
    version: int = 0

    @property
    def id(self):
        """Many are shared as row numbers are, some are unique, and some articles have none."""
        if self.article % 5 == 0:
            return None
        is_shared = self.article % 5 in (1, 2, 3) and self.article == self.text
        return "7" if is_shared else f"a{self.article}"

    @property
    def town(self):
        return TOWNS[self.text // 4 % len(TOWNS)]

    @property
    def day(self):
        return date(2020, 1, 1) + timedelta(self.article // 4 * 9)

    def fields(self):
        """Articles look alike: each is told from some other only by its day, title or outlet,
        and half of the texts are one template with another figure."""
        town, text = self.town, self.text
        rest = prose(text % 2 and text, 14 + self.version)
        return {
            "id": self.id,
            "title": f"通报{self.article % 2}",
            "body": f"{town}昨日举行活动，{town}居民到场。据介绍这是第{text}场，{rest}",
            "published": f"{self.day} {self.article % 4:02}:{self.version:02}",
            "outlet": "甲乙"[self.article // 2 % 2],
            "desk": str(self.article),
        }


def articles_in(rows):
    """The day and hour tell the article, and the minute its version."""
    times = rows["published"].dt.tz_localize(None)
    days = (times - pd.Timestamp(2020, 1, 1)).dt.days
    return rows.assign(article=days // 9 * 4 + times.dt.hour, version=times.dt.minute)


class Crawler:
    """Keeps a list of records for each file, and changes the files in every way it can."""

    def __init__(self, folder, chance):
        self.folder, self.chance = folder, chance
        self.files, self.latest, self.names = {}, {}, 0
        folder.mkdir()
        self.append()

    def act(self):
        acts = [self.append, self.repeat, self.reprint, self.edit, self.drop, self.move]
        self.chance.choice([*acts, self.append, self.rotate, self.copy, self.join, self.rename])()

    @property
    def records(self):
        return [record for records in self.files.values() for record in records]

    def append(self):
        numbers = range(len(self.latest), len(self.latest) + self.chance.randint(1, 3))
        self._add([Version(number, number) for number in numbers])

    def repeat(self):
        self._add(self.chance.sample(self.records, min(2, len(self.records))))

    def reprint(self):
        self._add([Version(len(self.latest), self.chance.choice(list(self.latest.values())).text)])

    def edit(self):
        name = self._some_file()
        if editable := [record for record in self.files[name] if record.id]:
            old = self.chance.choice(editable)
            new = old._replace(version=self.latest[old.article].version + 1)
            if self.chance.random() < 0.5:
                self._write(name, [new if each == old else each for each in self.files[name]])
            else:
                self._add([new])

    def drop(self):
        name = self._some_file()
        dropped, kept = self.files[name][:2], self.files[name][2:]
        self._write(name, kept)
        return dropped

    def move(self):
        self._add(self.drop())

    def rotate(self):
        name = self._some_file()
        self.rename(name)
        self._write(name, [])

    def rename(self, name=None):
        name = name or self._some_file()
        self.copy(name)
        (self.folder / name).unlink()
        del self.files[name]

    def copy(self, name=None):
        self._write(self._new_name(), self.files[name or self._some_file()])

    def join(self):
        names = self.chance.sample(sorted(self.files), min(2, len(self.files)))
        self._write(self._new_name(), [record for name in names for record in self.files[name]])
        for name in names:
            self._write(name, [])

    def _some_file(self):
        return self.chance.choice(sorted(self.files))

    def _new_name(self):
        self.names += 1
        return f"{self.chance.choice('am')}{self.names}.jsonl{self.chance.choice(['', '', '.gz'])}"

    def _add(self, records):
        is_old = self.files and self.chance.random() < 0.7
        name = self._some_file() if is_old else self._new_name()
        self._write(name, [*self.files.get(name, []), *records])

    @property
    def unfinished(self):
        ending = "写到一半".encode()
        return [name for name in self.files if (self.folder / name).read_bytes().endswith(ending)]

    def _write(self, name, records):
        self.files[name] = list(records)
        for record in records:
            self.latest[record.article] = max(record, self.latest.get(record.article, record))
        content = json_lines(record.fields() for record in records).encode()
        if name.endswith(".gz"):
            content = gzip.compress(content)
        elif self.chance.random() < 0.2:
            content += '{"id": "a0", "title": "写到一半'.encode()
        (self.folder / name).write_bytes(content)


class Oracle:
    """What the folder should hold, from the files as each committed run found them."""

    def __init__(self):
        self.latest = {}  # of each article that has a row, the latest record that was read
        self.files = {}  # by name, every article that the file has held
        self.of_deleted_files = set()  # articles that a prune may keep
        self.unsure = set()
        self.versions = set()  # all that were read of those articles
        self.stories, self.added, self.corrected = {}, {}, set()
        self.keeps_desk, self.aliases = False, None

    def commit(self, crawler, flags, corrected):
        for name in self.files.keys() - crawler.files.keys():
            self.of_deleted_files |= self.files[name]
        self.files = {
            name: self.files.get(name, set()) | {record.article for record in records}
            for name, records in crawler.files.items()
        }
        for record in crawler.records:
            self.latest[record.article] = max(record, self.latest.get(record.article, record))
        self.versions.update(crawler.records)
        held = {record.article for record in crawler.records}
        if flags.get("prune"):
            spared = self.of_deleted_files.union(*map(self.files.get, crawler.unfinished))
            self.unsure = (self.latest.keys() - held) & spared
            self.latest = {n: r for n, r in self.latest.items() if n in held | self.unsure}
        self.corrected |= corrected
        if "forget" in flags:
            self.keeps_desk, self.aliases = False, None
        self.keeps_desk |= "keep_columns" in flags
        self.aliases = flags["aliases"].read_text() if "aliases" in flags else self.aliases

    def check_articles(self, found):
        assert len(found) == len(set(found)), f"doubled rows: {Counter(found).most_common(3)}"
        assert self.latest.keys() - self.unsure <= set(found) <= self.latest.keys(), "wrong rows"

    def check(self, rows, record, crawler):
        self.check_articles(list(rows["article"]))
        assert ("desk" in rows) == self.keeps_desk
        rejects = sum(record["rejects"].values())
        assert record["records_read"] == record["rows_written"] + rejects + record["repeats"]
        assert (rejects, record["failed_files"], record["rows_in_output"]) == (0, {}, len(rows))
        for row in rows.itertuples():
            latest = self.latest[row.article]
            assert self.added.setdefault(row.article, row.added) == row.added
            place, story = self.stories.get(row.article, (None, None))
            assert place != row.code or story == row.story, "a story changed"
            assert row.corrected == (row.article in self.corrected)
            assert (row.province == "青海省") == row.corrected
            if latest in crawler.records:
                self._check_held_row(row, latest, record["model"], crawler)
        self._check_stories(rows.assign(text=[self.latest[n].text for n in rows["article"]]))

    def _check_stories(self, rows):
        for _, story in rows.groupby("story"):
            assert story["text"].nunique() == story["code"].nunique(dropna=False) == 1
            assert story["published"].max() - story["published"].min() <= timedelta(30)

    def check_replaced(self, rows, replaced):
        """Every version that was read is in one of the two, and only once."""
        both = pd.concat([rows, replaced])
        found = sorted(zip(both["article"], both["version"], strict=True))
        assert found == sorted((each.article, each.version) for each in self.versions)

    def settle(self, committed):
        """A row that a prune was free to keep or drop is now known, as is each row's story."""
        articles = set(committed["article"])
        self.latest = {n: self.latest[n] for n in articles}
        self.versions = {each for each in self.versions if each.article in articles}
        self.added = {n: added for n, added in self.added.items() if n in articles}
        self.corrected &= articles
        self.unsure = set()

    def remember_stories(self, committed):
        self.stories = {row.article: (row.code, row.story) for row in committed.itertuples()}

    def _check_held_row(self, row, latest, model, crawler):
        assert row.version == latest.version, f"an older version of {latest} is shown"
        assert row.model == model
        assert not self.keeps_desk or row.desk == str(row.article)
        if row.article not in self.of_deleted_files:
            assert crawler.files[Path(row.source_file).name][row.source_row - 1] == latest
        if latest.town == "蓝鲸纺织厂" and not row.corrected:
            assert (row.city == "桂林市") == (self.aliases == ALIASES[1])


class Life:
    """One crawler and one folder, night after night."""

    def __init__(self, root, seed):
        self.root, self.out, self.chance = root, root / "out", random.Random(seed)
        self.crawler, self.oracle = Crawler(root / "in", self.chance), Oracle()
        self.seen = set()  # the articles that pandas last found

    def night(self):
        """Gives whether the run was killed."""
        for _ in range(self.chance.randint(0, 3)):
            self.crawler.act()
        flags, corrected = self._flags()
        if self.chance.random() < 0.1 and (files := sorted(self.out.glob("_mainloc/index/*"))):
            self.chance.choice(files).write_bytes(b"")
        before = self._committed()
        was_killed = self._run(flags, self._death() if self.chance.random() < 0.85 else None)
        if not was_killed or self._committed() != before:
            self.oracle.commit(self.crawler, flags, corrected)
        if self._committed():
            self._check(was_killed)
        return was_killed

    def _check(self, was_killed):
        output = open_output(str(self.out))
        committed = articles_in(output.table(["published", "code", "story"]).to_pandas())
        self.oracle.check_articles(list(committed["article"]))
        self.oracle.settle(committed)
        if not was_killed:
            record = json.loads(max((self.out / "_runs").iterdir()).read_bytes())
            self.oracle.check(articles_in(pd.read_parquet(self.out)), record, self.crawler)
            replaced = pd.read_parquet(self.out / "_replaced")
            self.oracle.check_replaced(committed, articles_in(replaced))
            assert not list((self.out / "_mainloc/staging").iterdir())
        self.oracle.remember_stories(committed)
        if any(self.out.glob("province=*/part-*")):
            seen = set(articles_in(pd.read_parquet(self.out, columns=["published"]))["article"])
            assert self.seen.intersection(committed["article"]) <= seen, (
                "a reader misses an earlier row"
            )
            self.seen = seen

    def _committed(self):
        """The ledger that counts, which is the staged one as soon as the journal is saved."""
        state = self.out / "_mainloc"
        for path in (state / "staging/ledger.json", state / "ledger.json"):
            if path.exists() and (path.parent == state or (state / "journal.json").exists()):
                return path.read_bytes()
        return None

    def _flags(self):
        flags, corrected, roll = {"prune": self.chance.random() < 0.25}, set(), self.chance.random()
        if roll < 0.1:
            flags["aliases"] = self.root / "aliases.csv"
            flags["aliases"].write_text(self.chance.choice(ALIASES))
        elif roll < 0.16:
            flags["keep_columns"] = "desk"
        elif roll < 0.2:
            flags["forget"] = ["aliases", "keep-columns"]
        elif roll < 0.26:
            flags |= {"reread": True, "encoding": "utf-8"}
        elif roll < 0.36 and (own := [r for r in self.crawler.records if r.id not in (None, "7")]):
            record = self.chance.choice(own)
            flags["corrections"], corrected = self.root / "corrections.csv", {record.article}
            flags["corrections"].write_text(f"id,province\n{record.id},青海省\n")
        return flags, corrected

    def _death(self):
        """Gives what to call in the fork, so that it dies at a random moment or step."""
        seconds, step = self.chance.uniform(0, 0.3), self.chance.randrange(60)
        kind = self.chance.choice(["timer", "any step", "commit", "commit"])
        if kind == "timer":
            return threading.Timer(seconds, _die).start
        left, is_counting = (step, True) if kind == "any step" else (step // 5, False)

        def count(event, arguments):
            nonlocal left, is_counting
            if event in ("os.rename", "os.remove"):
                is_counting |= str(arguments[1]).endswith("journal.json")
                if is_counting and (left := left - 1) < 0:
                    _die()

        return lambda: sys.addaudithook(count)

    def _run(self, flags, arrange_death):
        if not (child := os.fork()):
            try:
                if arrange_death:
                    arrange_death()
                extract(self.crawler.folder, self.out, **flags)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL), "the run failed"
        return code != 0


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def make_everything_small():
    """So that a few records fill several shards, tasks, blocks and parts."""
    plan.SMALLEST_SHARD, tasks.TASK_BYTES = 6000, 3000
    writing.FULL_PART_BYTES, writing.TINY_PART_ROWS = 4000, 2
    blocks.SORTED_BLOCK_ROWS, blocks.GROUP_BYTES, index.GROUP_ENTRIES = 2, 3000, 2
    stories.SKETCHES_IN_MEMORY, stories.ROWS_SORTED_AT_ONCE = 3, 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    set_up_process()
    logging.disable()
    make_everything_small()
    with tempfile.TemporaryDirectory() as root:  # so that no fork has anything to load
        extract(SAMPLE, Path(root, "out"))
    gc.freeze()
    kills, nights, seed = 0, 0, flags.seed
    while kills < flags.kills:
        with tempfile.TemporaryDirectory() as root:
            life = Life(Path(root).resolve(), seed)
            for night in range(NIGHTS_IN_A_LIFE):
                try:
                    kills += life.night()
                except AssertionError as error:
                    error.add_note(f"--seed {seed}, night {night}")
                    raise
                nights += 1
        print(f"{nights} nights and {kills} kills agree with the oracle", flush=True)
        seed += 1


if __name__ == "__main__":
    main()
