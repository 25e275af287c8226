"""The folders of format 1 were written by release 0.1.0, and those of format 2 by 0.2.0.

Of format 1, the doubled one read FILES, with kept columns. The other two read FLAGGED, with
`--keep-columns desk` and either `--aliases` or `--title-column desk`.

Of format 2, one read the CASES file by file with `--keep-columns status`. The other read LATEST
with `--keep-columns url topics --candidates 2 --title-column title`, on the night after article 3
had been in a.jsonl, and was told that article 1 is about 青海省.
"""

import shutil

import pandas as pd
import pyarrow.compute as pc
import pytest

from mainloc_core.output.output import open_output
from tests.support import ROOT, articles, extract, ids_in, news, rows_in, save

KEPT = {"story": "连载", "latitude": "北", "city": "甲"}
NOTICE = {"body": "洛阳市今晚有雨，请洛阳市民带伞。", "published": "2024-05-01"}
FILES = {
    "day1.jsonl": [news(1, **KEPT), news(2), NOTICE, {"body": ""}],
    "day2.jsonl": [
        *(news(1, **KEPT), news(2, clauses=15, title="更正"), news(3, id="1")),
        *(NOTICE, {**NOTICE, "published": "2024-05-02"}),
    ],
}
DATED = {"published": "2024-05-01"}
GARBLED = news(5)["body"].encode().decode("latin-1")
FLAGGED = {
    "a.jsonl": [
        *(news(1, "蓝鲸纺织厂", desk="财经"), news(2, desk="体育"), news(3, "洛阳市", desk="文化")),
        {"id": "4", "body": "", "desk": "社会", "phone": "13800000000"},
    ],
    "b.jsonl": [
        *(news(5, body=GARBLED, desk="甲"), news(6, id={"$oid": "6"}, desk="乙")),
        *(news(number, desk="丙") for number in range(7, 15)),
    ],
    "c.jsonl": [news(15, desk="丁", **DATED), news(16, desk="戊", **DATED)],
    "d.jsonl": [{"body": NOTICE["body"], "desk": "己", "date": "05/13/2024"}],
}
CASES = ("rowid", "url", "outlets", "retract", "kept", "story_long")
LATEST = {
    "a.jsonl": [news(1, url="https://example.cn/1", topics="甲"), news(2), {"body": ""}],
    "b.jsonl": [
        *(
            news(2),
            news(2, id="4"),
            {"title": "无编号", "body": news(5, "桂林市")["body"], **DATED},
        ),
        {
            "id": "6",
            "title": "洛杉矶迎来游客",
            "body": "美国洛杉矶昨日迎来大批游客，洛杉矶的码头排起长队。",
        },
    ],
}


@pytest.fixture
def doubled(out):
    shutil.unpack_archive(ROOT / "tests/data/output_format_1_doubled.zip", out)
    return rows_in(out)


def test_it_is_read_with_todays_columns_and_left_as_it_is(doubled, out):
    files = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    output = open_output(out)
    rows = output.table(output.schema.names, pc.field("city_code") == "350200").to_pandas()
    assert output.kept == ("input_story", "input_latitude", "input_city")
    assert (output.row_count, output.rejected.count_rows(), len(rows)) == (8, 1, 5)
    assert (rows["story"].count(), rows["input_story"].count()) == (0, 2)
    assert rows["latitude"].between(24, 25).all()
    assert len(output.table(["id"], pc.field("input_story") == "连载")) == 2
    assert files == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_doubled_rows_are_merged_and_every_article_and_column_is_kept(doubled, inputs, out):
    record = extract(inputs, out)
    assert (record.migrated_from, record.rows_merged, record.rows_in_output) == (1, 2, 6)
    assert (record.settings.candidates, record.settings.keep_columns) == (2, tuple(KEPT))
    expected = doubled.drop_duplicates(["id", "title", "published"])
    expected = expected.rename(columns={"story": "input_story", "latitude": "input_latitude"})
    rows = rows_in(out)
    pd.testing.assert_frame_equal(rows[expected.columns], expected.reset_index(drop=True))
    assert (rows["story"].nunique(), pd.read_parquet(out)["added"].count()) == (6, 0)
    assert len(pd.read_parquet(out / "_rejected")) == 1
    assert extract(inputs, out).migrated_from is None


def test_reading_its_files_again_merges_nothing_that_it_cannot_prove(doubled, inputs, out):
    for name, records in FILES.items():
        save(inputs / name, records)
    record = extract(inputs, out)
    assert (record.rows_in_output, record.rows_from_older_models) == (6, 0)
    rows = rows_in(out)
    assert sorted(rows["title"].dropna()) == ["更正", "活动1", "活动2", "活动3"]
    assert (rows["input_story"].count(), rows["story"].nunique()) == (1, 4)
    assert len(pd.read_parquet(out / "_rejected")) == 1


def test_rows_whose_records_had_vanished_are_kept_and_known_again(inputs, out):
    shutil.unpack_archive(ROOT / "tests/data/output_format_1.zip", out)
    record = extract(save(inputs / "new.jsonl", articles([1, 2, 3])), out)
    assert (record.rows_vanished, ids_in(out)) == (0, [0, 1, 2, 3])


def flagged(flag, inputs, out):
    for name, records in FLAGGED.items():
        save(inputs / name, records)
    shutil.unpack_archive(ROOT / f"tests/data/output_format_1_{flag}.zip", out)
    return rows_in(out)


@pytest.fixture
def aliases(tmp_path):
    (tmp_path / "aliases.csv").write_text("蓝鲸纺织厂,绍兴市", encoding="utf-8")
    return tmp_path / "aliases.csv"


def test_the_same_command_again_keeps_each_article_once(aliases, inputs, out):
    before = flagged("aliases", inputs, out)
    record = extract(inputs, out, aliases=aliases, keep_columns="desk")
    assert (record.failed_files, record.rows_from_older_models) == ({}, 1)  # the garbled one
    rows = rows_in(out)
    assert sorted(rows["desk"]) == sorted(before["desk"])
    assert (rows["city"][rows["id"] == "1"].item(), "6" in set(rows["id"])) == ("绍兴市", True)


@pytest.mark.parametrize("flag", ["aliases", "title_column"])
def test_rows_stand_until_the_flags_that_made_them_are_given_again(flag, aliases, inputs, out):
    before = flagged(flag, inputs, out).drop(columns="source_file")
    record = extract(inputs, out)
    assert (record.files_lacking_flags, record.records_read) == (4, 0)
    pd.testing.assert_frame_equal(rows_in(out)[before.columns], before)
    flags = {flag: aliases} if flag == "aliases" else {flag: "desk", "reread": True}
    record = extract(inputs, out, **flags)
    assert (record.files_lacking_flags, record.rows_from_older_models) == (0, 1)


def test_a_file_that_is_rewritten_on_that_night_loses_nothing(inputs, out):
    before = flagged("aliases", inputs, out)
    extract(inputs, out)  # which finds the files at their new paths, and reads none
    save(inputs / "c.jsonl", [news(15, **DATED), news(17, id="16", **DATED)])
    save(inputs / "d.jsonl", [news(18), *FLAGGED["d.jsonl"]])
    record = extract(inputs, out)
    assert record.rows_in_output == len(before) + 3  # format 1 missed the date of d.jsonl's
    assert {"活动16", "活动17"} < set(rows_in(out)["title"])


def test_its_rejects_lose_the_columns_that_nobody_asked_for(tmp_path, inputs, out):
    flagged("aliases", tmp_path / "elsewhere", out)
    extract(inputs, out)
    assert list(pd.read_parquet(out / "_rejected")["raw"]) == ['{"id": "4", "desk": "社会"}']
    extract(inputs, out, forget="keep-columns")
    assert list(pd.read_parquet(out / "_rejected")["raw"]) == ['{"id": "4"}']


@pytest.fixture
def second(out):
    shutil.unpack_archive(ROOT / "tests/data/output_format_2.zip", out)
    return rows_in(out).rename(columns={"url": "input_url", "topics": "input_topics"})


def test_format_2_is_read_with_todays_columns(second, out):
    output = open_output(out)
    rows = output.table(output.schema.names, pc.field("added").is_null()).to_pandas()
    rows = rows.sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(rows[second.columns], second, check_dtype=False)
    assert (rows["url"].count(), rows["topics"].count()) == (1, 0)
    levels = dict(zip(rows["id"], rows["point_level"], strict=True))
    assert [levels[id_] for id_ in "126"] == ["province", "city", "locality"]


@pytest.mark.parametrize("has_index", [True, False])
def test_format_2_keeps_its_rows_and_corrections(second, inputs, out, has_index):
    if not has_index:
        shutil.rmtree(out / "_mainloc/index")
    record = extract(inputs, out)
    rows, columns = rows_in(out), second.columns.drop("story")
    assert (record.migrated_from, record.settings.reading) == (2, {"title_column": "title"})
    pd.testing.assert_frame_equal(rows[columns], second[columns])
    assert list(rows["story"].factorize()[0]) == list(second["story"].factorize()[0])
    assert len(pd.read_parquet(out / "_rejected")) == 1

    for name, records in LATEST.items():
        save(inputs / name, records)
    assert extract(inputs, out).rows_from_older_models == 1
    rows = rows_in(out)
    assert (list(rows["id"]), list(rows["city"].fillna(""))) == (
        list(second["id"]),
        list(second["city"].fillna("")),
    )
    assert (rows["url"].count(), pd.read_parquet(out)["added"].count()) == (1, 0)
    assert extract(inputs, out, prune=True).rows_pruned == 1


def test_format_2_still_knows_which_other_file_holds_an_article(second, inputs, out):
    extract(save(inputs / "a.jsonl", LATEST["a.jsonl"]), out)
    extract(save(inputs / "a.jsonl", []), out, prune=True)
    assert set(second["id"]) - set(rows_in(out)["id"]) == {"1", "3"}


def test_the_articles_that_format_2_dropped_come_back(tmp_path, inputs, out):
    shutil.unpack_archive(ROOT / "tests/data/output_format_2_nights.zip", out)
    assert len(rows_in(out)) == 13
    for case in CASES:
        shutil.copytree(ROOT / "tests/data/nights" / case, inputs / case)
    extract(inputs, out)
    extract(inputs, tmp_path / "fresh", keep_columns="status")
    rows, fresh = rows_in(out), rows_in(tmp_path / "fresh")
    rows = rows[~rows["source_file"].str.endswith("retract/day1.jsonl")]  # a row, so it stays one
    assert (len(rows), rows["story"].nunique()) == (48, fresh["story"].nunique())
    rows, fresh = (each.drop(columns="story").reset_index(drop=True) for each in (rows, fresh))
    pd.testing.assert_frame_equal(rows, fresh)
