"""Files that grow, move and change, and the folder that follows them."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pytest

from mainloc_core.errors import FolderBusyError, UsageError
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.lock import locked
from tests.support import articles, extract, ids_in, json_lines, news, rows_in, runners_that, save


def test_an_unchanged_file_is_not_read_again_by_any_path(today, out, monkeypatch):
    monkeypatch.chdir(today.parent)
    (today.parent / "link.jsonl").symlink_to(today)
    today.touch()
    record = extract(["today.jsonl", today, "*.jsonl", "t*", "."], out)
    assert (record.files, record.records_read) == ({"unchanged": 1}, 0)
    assert ids_in(out) == [0, 1, 2, 3, 4]


def test_only_the_new_end_of_a_grown_file_is_read(today, out):
    record = extract(save(today, articles([5, 6]), "a"), out)
    assert (record.files, record.records_read) == ({"grown": 1}, 2)
    assert list(rows_in(out)["source_row"]) == [1, 2, 3, 4, 5, 6, 7]


def test_a_half_written_last_line_is_reported_and_read_when_it_is_whole(today, out):
    whole = save(today, articles(range(7))).read_bytes()
    today.write_bytes(whole[:-20])
    record = extract(today, out)
    assert (record.rows_written, record.rejects, len(record.skipped_files)) == (1, {}, 1)
    today.write_bytes(whole)
    assert (extract(today, out).records_read, ids_in(out)) == (1, list(range(7)))


def test_a_half_written_row_that_looked_whole_leaves_nothing_behind(inputs, out):
    table, body = inputs / "a.csv", news(1)["body"]
    for length in (30, len(body)):
        table.write_text(f"title,body\n一,{news(0)['body']}\n二,{body[:length]}", encoding="utf-8")
        extract(table, out)
    assert sorted(rows_in(out)["title"]) == ["一", "二"]


def test_a_file_that_grows_while_it_is_read_gives_the_rest_tomorrow(today, out):
    crawling = runners_that(lambda stage, tasks: save(today, articles([6]), "a"))
    record = extract(save(today, articles([5]), "a"), out, crawling)
    assert (record.failed_files, ids_in(out)) == ({}, list(range(6)))
    extract(today, out)
    assert ids_in(out) == list(range(7))


def test_a_file_that_is_rewritten_while_it_is_read_waits(today, out):
    rewriting = runners_that(lambda stage, tasks: save(today, articles(range(10, 20))))
    record = extract(save(today, articles([5]), "a"), out, rewriting, prune=True)
    assert (list(record.failed_files), ids_in(out)) == ([str(today)], list(range(5)))


def test_a_moved_archive_is_not_read_again(tmp_path, inputs, today, out):
    with zipfile.ZipFile(inputs / "old.zip", "w") as archive:
        archive.writestr("2023/a.jsonl", json_lines([*articles([7]), {"body": ""}]))
    extract(inputs, out)
    moved = shutil.move(inputs, tmp_path / "disk")
    record = extract(moved, out)
    assert (record.files, record.records_read) == ({"moved": 2}, 0)
    member = f"{moved}/old.zip!/2023/a.jsonl"
    assert list(rows_in(out)["source_file"]) == [*[str(moved / today.name)] * 5, member]
    assert list(pd.read_parquet(out / "_rejected")["source_file"]) == [member]


def test_a_file_that_grew_and_was_rotated_and_compressed_counts_once(today, out):
    grown = save(today, articles([5]), "a").read_bytes()
    today.with_name("today.jsonl-20240801.gz").write_bytes(gzip.compress(grown))
    assert extract(save(today, articles([6])).parent, out, prune=True).rows_pruned == 0
    assert ids_in(out) == list(range(7))


def test_a_file_has_the_rejects_of_its_last_reading(today, out):
    extract(save(today, [{"body": ""}, {"title": ""}], "a"), out)
    extract(save(today, [{"body": ""}, *articles([1])]), out)
    assert list(pd.read_parquet(out / "_rejected")["source_row"]) == [1]


def test_nightly_runs_leave_one_part_in_each_province_with_its_index(inputs, out):
    for night in range(4):
        extract(save(inputs / f"{night}.jsonl", articles(range(night, 96, 24))), out)
    assert len(ids_in(out)) == 16
    assert {len(list(folder.iterdir())) for folder in out.glob("province=*")} == {1}
    assert len(list(out.glob("_mainloc/index/*"))) == len(list(out.glob("*/part-*")))


def test_a_run_with_no_rows_leaves_a_folder_that_pandas_reads(inputs, out):
    extract(inputs, out)
    assert {"id", "province", "confidence", "story"} <= set(pd.read_parquet(out).columns)


def test_each_run_leaves_a_record(today, out):
    (path,) = (out / "_runs").iterdir()
    record = json.loads(path.read_bytes())
    assert record["rows_by_province"] == rows_in(out)["province"].value_counts().to_dict()
    assert record["model"] == rows_in(out)["model"][0]
    assert (record["version"][0], record["settings"]["model"]) == ("0", "default")


def test_a_second_writer_is_refused(today, out):
    with locked(OutputFolder(str(out))), pytest.raises(FolderBusyError, match="another run"):
        extract(today, out)


def test_a_folder_that_is_not_ours_is_left_alone(today):
    with pytest.raises(UsageError, match="did not write"):
        extract(today, today.parent)
    assert list(today.parent.iterdir()) == [today]


def test_a_missing_part_or_a_later_format_stops_the_run(today, out):
    next(out.glob("province=*/part-*")).unlink()
    with pytest.raises(UsageError, match="has been removed"):
        extract(today, out)
    (out / "_mainloc/ledger.json").write_text('{"format_version": 4}')
    with pytest.raises(UsageError, match="format version 4"):
        extract(today, out)


def test_an_emptied_file_is_not_taken_for_another_that_was_empty(tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    for first, second in (([1], [2]), ([], [2]), ([3], [])):
        save(folder / "a.jsonl", map(news, first))
        save(folder / "b.jsonl", map(news, second))
        extract(folder, out)
    assert [path[-7:] for path in rows_in(out)["source_file"]] == ["a.jsonl", "b.jsonl", "a.jsonl"]


def test_added_is_when_the_article_first_arrived(inputs, out):
    def added():
        return list(rows_in(out, columns=["id", "province", "added"])["added"])

    first = extract(save(inputs / "a.jsonl", [news(1, published="2024-05-01")]), out)
    edit = news(1, clauses=15, published="2024-05-01")
    second = extract(save(inputs / "b.jsonl", [edit, news(2)]), out)
    extract(inputs, out, model="paper")
    assert added() == [pd.Timestamp(first.started), pd.Timestamp(second.started)]


def test_a_run_that_finds_nothing_new_says_since_when(inputs, today, out):
    def notes(record):
        return [line for line in record.summary_lines() if line.startswith("Nothing new")]

    last = extract(save(today, articles([5]), "a"), out)
    since = pd.Timestamp(last.started).tz_convert("Asia/Shanghai")
    assert not notes(last)
    save(inputs / "copy.jsonl", articles([1]))
    for flags in ({}, {}, {"candidates": 1}):
        record = extract(inputs, out, **flags)
        assert (record.last_new, f"{since:%Y-%m-%d %H:%M}" in notes(record)[0]) == (since, True)
