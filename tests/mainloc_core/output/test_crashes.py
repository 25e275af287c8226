import errno
import itertools
import shutil
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

from mainloc_core.output.folder.layout import JOURNAL, OutputFolder
from mainloc_core.output.output import open_output
from mainloc_core.output.planning import plan
from tests.support import ROOT, articles, extract, ids_in, news, prose, rows_in, runners_that, save


def test_a_reader_misses_no_row_between_any_two_steps_of_a_commit(
    tmp_path, inputs, out, monkeypatch
):
    """The edits swap two rows' provinces, which no order of renames alone could do safely."""

    def report(number, town):
        body = prose(number, 2) + news(number, town)["body"]
        return news(number, body=body, published="2024-05-01")

    first = [report(1, "厦门市"), report(2, "洛阳市"), report(3, "桂林市")]
    extract(save(inputs / "a.jsonl", first), out)
    save(inputs / "b.jsonl", [report(1, "洛阳市"), report(2, "厦门市"), report(4, "桂林市")])
    copies = []

    def copying(change):
        def copy_first(folder, *names):
            if folder.exists(JOURNAL):
                copies.append(shutil.copytree(out, tmp_path / f"killed-{len(copies)}"))
            change(folder, *names)

        return copy_first

    with monkeypatch.context() as patch:
        for name in ("move", "remove"):
            patch.setattr(OutputFolder, name, copying(getattr(OutputFolder, name)))
        assert extract(inputs, out).rows_edited == 2
    assert len(copies) > 5
    for killed in copies:
        assert set(ids_in(killed)) >= {1, 2, 3}
        assert sorted(open_output(killed).table(["id"])["id"].to_pylist()) == ["1", "2", "3", "4"]
        assert extract(inputs, killed).records_read == 0
        pd.testing.assert_frame_equal(rows_in(killed), rows_in(out))


def test_a_full_disk_leaves_the_folder_as_it_was_and_the_same_run_finishes(today, out, monkeypatch):
    create = OutputFolder.creating
    save(today, [*articles([1, 5]), {"body": ""}])
    for step in itertools.count(0, 4):
        steps = itertools.count(-step)

        def create_or_fail(folder, name, steps=steps):
            if next(steps) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return create(folder, name)

        monkeypatch.setattr(OutputFolder, "creating", create_or_fail)
        with suppress(OSError):
            extract(today, out)
            break
        assert ids_in(out) in ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 5])
    assert step > 8
    assert (ids_in(out), len(pd.read_parquet(out / "_rejected"))) == (list(range(6)), 1)
    assert not list((out / "_mainloc/staging").iterdir())


def test_finished_shards_are_reused_though_a_file_has_come_before_them(inputs, out, monkeypatch):
    def stop_after_three(stage, tasks):
        if type(stage).__name__ == "LocateShards":
            for task in tasks[3:]:
                (out / f"_mainloc/staging/{task.name}.receipt").unlink()
            raise KeyboardInterrupt

    monkeypatch.setattr(plan, "SMALLEST_SHARD", 600)
    save(inputs / "b.jsonl", articles(range(20)))
    with pytest.raises(KeyboardInterrupt):
        extract(inputs, out, runners_that(stop_after_three))
    save(inputs / "a.jsonl", articles([20, 0]))
    assert extract(inputs, out).shards_reused == 3
    extract(inputs, inputs.with_name("undisturbed"))
    pd.testing.assert_frame_equal(rows_in(out), rows_in(inputs.with_name("undisturbed")))


def test_a_few_careless_nights_with_kills_agree_with_the_oracle():
    nights = [sys.executable, "-m", "tests.nights", "--kills", "5"]
    done = subprocess.run(nights, cwd=ROOT, capture_output=True, text=True)
    assert "kills agree with the oracle" in done.stdout, done.stderr
