"""One row for each article, whatever the crawler does."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from mainloc_core.errors import UsageError
from mainloc_core.output import writing
from mainloc_core.output.folder import blocks, index
from mainloc_core.output.matching import stories
from mainloc_core.output.planning import plan
from tests.support import ROOT, articles, extract, ids_in, json_lines, news, prose, rows_in, save

NIGHTS = ROOT / "tests/data/nights"


def sources(out):
    return [(Path(row.source_file).name, row.source_row) for row in rows_in(out).itertuples()]


def test_the_same_id_and_text_is_one_row_from_whichever_file(inputs, today, out):
    save(inputs / "tomorrow.jsonl", articles([3, 4, 5, 5]))
    (inputs / "today.jsonl.gz").write_bytes(gzip.compress(today.read_bytes()))
    pd.DataFrame(articles([0, 5, 6])).to_csv(inputs / "export.csv", index=False)
    save(today, [*articles([1]), {"body": ""}], "a")
    record = extract(inputs, out)
    assert (record.records_read, record.rows_written, record.repeats) == (14, 2, 11)
    assert sum(record.rejects.values()) == 1
    assert sources(out) == [
        *(("today.jsonl", row) for row in range(1, 6)),
        *(("export.csv", row) for row in (3, 4)),
    ]


def test_an_archive_behind_a_link_or_in_two_places_counts_once(tmp_path, inputs, today, out):
    inputs.rename(tmp_path / "disk")
    inputs.symlink_to(tmp_path / "disk")
    assert extract(inputs, out).files == {"moved": 1}
    assert extract(shutil.copytree(inputs, tmp_path / "mounted"), out).repeats == 5
    assert list(rows_in(out)["source_file"]) == [str(tmp_path / "disk" / today.name)] * 5


def test_days_joined_into_a_month_take_their_rows_along(inputs, today, out):
    save(inputs / "month.jsonl", articles([9, 0, 1, 2, 3, 4]))
    today.unlink()
    extract(inputs, out)
    assert sources(out) == [("month.jsonl", row) for row in (2, 3, 4, 5, 6, 1)]


def version(number, clauses=14, **fields):
    """Versions of one number have the same title, day and opening."""
    return news(number, clauses=clauses, **{"published": "2024-05-01", "n": clauses, **fields})


def versions_in(folder):
    return list(rows_in(folder)["n"].astype(int))


def read_nights(case, inputs, out, together, **flags):
    for path in sorted((NIGHTS / case).iterdir()):
        shutil.copy(path, inputs)
        if not together:
            extract(inputs, out, **flags)
    extract(inputs, out, **flags)
    return rows_in(out)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("case", "rows", "stories"),
    [
        *((case, 3, 3) for case in ("rowid", "notices")),
        *((case, 6, 6) for case in ("heads", "story_title", "story_long")),
        ("url", 30, 30),
        ("placeholder", 2, 2),
        ("outlets", 7, 4),
        ("story_days", 4, 4),
    ],
)
def test_articles_that_only_look_alike_are_all_kept(inputs, out, together, case, rows, stories):
    found = read_nights(case, inputs, out, together)
    assert (len(found), found["story"].nunique()) == (rows, stories)
    assert rows_in(out / "_replaced").empty


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("case", "values", "replaced"),
    [
        ("kept", {"published": "2024-08-02", "outlet": "金华日报", "status": "retracted"}, []),
        ("datefix", {"published": "2024-08-01", "source_file": "day1"}, []),
        ("retract", {"published": "2024-08-01 18:00", "source_file": "day2"}, [15]),
    ],
)
def test_the_later_record_gives_its_values(inputs, out, together, case, values, replaced):
    kept = "status" if "status" in values else None
    (row,) = read_nights(case, inputs, out, together, keep_columns=kept).to_dict("records")
    assert all(value in str(row[name]) for name, value in values.items())
    earlier = rows_in(out / "_replaced")
    assert (list(earlier["published"].dt.hour), set(earlier)) == (replaced, set(row))


def test_a_correction_stays_with_its_article_when_the_id_is_used_again(inputs, out):
    shutil.copy(NIGHTS / "rowid/day1.jsonl", inputs)
    extract(inputs, out, corrections=NIGHTS / "rowid_correction.csv")
    assert list(read_nights("rowid", inputs, out, False)["county"]) == [
        "长兴县",
        "平江县",
        "永泰县",
    ]


def test_a_correction_with_no_place_is_refused(inputs, out):
    read_nights("story_long", inputs, out, True)
    with pytest.raises(UsageError, match="row 3"):
        extract(inputs, out, corrections=NIGHTS / "story_long_blank_correction.csv")


def test_an_edit_replaces_the_row_and_an_old_copy_does_not_bring_it_back(inputs, out):
    first = [version(1), version(2, 60), version(3)]
    extract(save(inputs / "day1.jsonl", first), out, keep_columns="n")
    before = rows_in(out)
    record = extract(save(inputs / "day2.jsonl", [version(1, 15), version(2, 2), first[2]]), out)
    assert (record.rows_written, record.rows_edited, record.repeats) == (2, 2, 1)
    assert extract(save(inputs / "month.jsonl", first), out).repeats == 3
    assert extract(inputs, out, candidates=1).rows_edited == 0
    assert (versions_in(out), versions_in(out / "_replaced")) == ([15, 2, 14], [14, 60])
    assert list(rows_in(out)["story"]) == list(before["story"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"title": "更正"}),
        ({}, {"published": "2024-05-02"}),
        ({}, {"body": "更正：" + news(1)["body"]}),
        ({"outlet": "甲报"}, {"outlet": "乙报"}),
        ({"id": " "}, {"id": " "}),
        *(({name: None}, {name: None}) for name in ("id", "title", "published")),
    ],
)
def test_anything_less_than_an_edit_is_another_row(inputs, out, first, second):
    extract(save(inputs / "a.jsonl", [version(1, **first), version(1, 15, **second)]), out)
    assert len(rows_in(out)) == 2


def test_the_later_version_is_by_time_and_then_by_the_order_of_the_input(inputs, out):
    save(inputs / "day9.jsonl", [version(1), version(2, 9, published="2024-05-01 10:00")])
    save(inputs / "day10.jsonl", [version(1, 9), version(2)])
    save(inputs / "feed.jsonl.1", [version(3)])
    save(inputs / "feed.jsonl", [version(3, 9)])
    assert extract(inputs, out, keep_columns="n").rows_edited == 3
    assert (versions_in(out), versions_in(out / "_replaced")) == ([9] * 3, [14] * 3)


def test_an_edit_that_is_undone_in_its_file_is_undone_in_the_row(inputs, out):
    for clauses, replaced in ((14, []), (15, [14]), (14, [15])):
        extract(save(inputs / "a.jsonl", [version(1, clauses)]), out, keep_columns="n")
        assert (versions_in(out), versions_in(out / "_replaced")) == ([clauses], replaced)


def test_a_record_that_is_only_read_again_does_not_take_back_later_values(inputs, out):
    table = inputs / "z.csv"
    pd.DataFrame([news(1, status="draft", desk="财经")]).to_csv(table, index=False)
    extract(inputs, out, keep_columns=["status", "desk"])
    record = extract(save(inputs / "a.jsonl", [news(1, status="retracted")]), out)
    assert (record.repeats, record.rows_updated, record.rows_written) == (1, 1, 0)
    pd.DataFrame([news(2), news(1, status="draft", desk="财经")]).to_csv(table, index=False)
    for named, flags in ((inputs, {}), (inputs, {"model": "paper"}), (table, {"candidates": 1})):
        extract(named, out, **flags)
        assert list(rows_in(out).loc[0, ["status", "desk"]]) == ["retracted", "财经"]


def test_an_outlet_that_comes_later_places_the_article(inputs, out):
    notice = {"id": "1", "body": "我县今日召开防汛工作会议，县长要求各乡镇落实责任。"}
    for name, outlet in (("a", None), ("b", "安吉新闻网"), ("c", None)):
        extract(save(inputs / f"{name}.jsonl", [{**notice, "outlet": outlet}]), out)
    assert rows_in(out)[["county", "outlet"]].values.tolist() == [["安吉县", "安吉新闻网"]]


def test_an_id_that_is_used_again_for_other_text_is_another_article(inputs, out):
    extract(save(inputs / "a.jsonl", [version(number, id="1") for number in range(40)]), out)
    record = extract(save(inputs / "b.jsonl", [version(40, id="1"), version(0, 15, id=" 1")]), out)
    assert (record.rows_in_output, record.rows_edited) == (41, 1)


def test_with_no_id_the_date_is_part_of_the_identity(inputs, out):
    notices = [{"body": prose(1), "published": f"2024-05-0{day}"} for day in (1, 2, 1)]
    extract(save(inputs / "a.jsonl", notices), out)
    record = extract(save(inputs / "b.jsonl", [*notices, {"body": prose(1, 15)}]), out)
    assert (record.repeats, record.rows_in_output) == (3, 3)


def test_pruning_drops_only_what_has_vanished_from_every_file(inputs, today, out):
    extract(save(inputs / "other.jsonl", articles([9, 1])), out)
    record = extract(save(today, articles([4, 5])), out)
    assert (record.rows_vanished, ids_in(out)) == (3, [0, 1, 2, 3, 4, 5, 9])
    assert extract(inputs / "other.jsonl", out, prune=True).rows_pruned == 0
    extract(save(today, articles([0]), "a"), out)
    assert (extract(today, out, prune=True).rows_pruned, ids_in(out)) == (2, [0, 1, 4, 5, 9])
    assert sources(out)[:2] == [("today.jsonl", 3), ("other.jsonl", 2)]
    assert extract(save(inputs / "late.jsonl", articles([2])), out).rows_written == 1


def test_a_row_that_moves_to_a_repeat_in_an_archive_names_its_member(inputs, today, out):
    members = ["短.jsonl", f"{'很长的名字' * 9}.jsonl"]
    with zipfile.ZipFile(inputs / "all.zip", "w") as archive:
        for number, member in enumerate(members):
            archive.writestr(member, json_lines(articles([7 + number, number])))
    extract(inputs, out)
    extract(save(today, articles([2, 3, 4])), out)
    assert rows_in(out)[["source_file", "source_row"]][:2].values.tolist() == [
        [f"{inputs}/all.zip!/{member}", 2] for member in members
    ]


def test_reprints_share_a_story_across_files_and_nights(inputs, out):
    body = news(1, clauses=30)["body"]
    save(inputs / "a.jsonl", [{"id": 1, "body": body}, news(2)])
    extract(save(inputs / "b.jsonl", [{"id": 3, "body": f"本报讯 {body}"}]).parent, out)
    first_night = list(rows_in(out)["story"])
    save(inputs / "0.jsonl", [{"id": 4, "title": "另一个标题", "body": body[:200]}, news(5)])
    extract(inputs, out, model="paper")
    stories = list(rows_in(out)["story"])
    assert stories[:3] == first_night
    assert [stories.index(story) for story in stories] == [0, 1, 0, 0, 4]


@pytest.mark.parametrize("together", [True, False])
def test_a_story_has_one_place_and_spans_at_most_30_days(inputs, out, together):
    days = ["2024-05-20", "2024-05-01", None, "2024-05-30", "2024-06-10", "2024-06-11"]
    copies = [news(0, id=str(n), published=day) for n, day in enumerate(days)]
    copies.append({**copies[0], "id": "6", "title": "厦门思明区举行活动"})
    for number, copy in enumerate(copies):
        save(inputs / f"{number}.jsonl", [copy])
        if not together or copy is copies[-1]:
            extract(inputs, out)
    stories = rows_in(out).groupby("story")
    assert (len(stories), stories["code"].nunique().max()) == (3, 1)
    assert (stories["published"].max() - stories["published"].min()).max().days <= 30


def test_a_corrected_row_leaves_its_story(tmp_path, inputs, out):
    extract(save(inputs / "a.jsonl", [news(0, id=str(number)) for number in range(3)]), out)
    (story,) = set(rows_in(out)["story"])
    (tmp_path / "fix.csv").write_text("id,province\n0,青海省\n1,青海省\n", encoding="utf-8")
    extract(inputs, out, corrections=tmp_path / "fix.csv")
    first, second, third = rows_in(out)["story"]
    assert first == second != third == story


@pytest.mark.parametrize("together", [True, False])
def test_an_old_version_with_a_later_time_is_the_latest(inputs, out, together):
    for hour, clauses in ((10, 14), (11, 15), (12, 14)):
        save(inputs / f"{hour}.jsonl", [version(1, clauses, published=f"2024-05-01 {hour}:00")])
        if not together or hour == 12:
            extract(inputs, out, keep_columns="n")
    assert (versions_in(out), versions_in(out / "_replaced")) == ([14], [15])


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("status", "shown"), [("draft", "live"), ("retracted", "retracted")])
def test_an_old_version_gives_the_values_that_it_changes(inputs, out, together, status, shown):
    nights = [version(1, status="draft"), version(1, 15, status="live"), version(1, status=status)]
    for number, record in enumerate(nights):
        save(inputs / f"{number}.jsonl", [record])
        if not together or number == 2:
            extract(inputs, out, keep_columns=["n", "status"])
    assert rows_in(out)[["n", "status"]].values.tolist() == [["15", shown]]
    extract(inputs, out, reread=True)
    assert rows_in(out)[["n", "status"]].values.tolist() == [["15", shown]]


def test_a_record_with_no_outlet_stays_with_its_article_when_it_is_read_again(inputs, out):
    nights = [
        [version(1, 15)],
        [version(1, 15, outlet="甲报"), version(1, 14)],
        [version(1, 14, outlet="乙报")],
        [version(1, 15, outlet="乙报")],
    ]
    for number, records in enumerate(nights):
        extract(save(inputs / f"{number}.jsonl", records), out, keep_columns="n")
    before = rows_in(out)
    extract(inputs / "1.jsonl", out, reread=True)
    pd.testing.assert_frame_equal(rows_in(out), before)


def sheet(tmp_path, *lines):
    (tmp_path / "fix.csv").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "fix.csv"


def test_a_sheet_may_not_give_one_article_two_places(tmp_path, inputs, out):
    fix = sheet(tmp_path, "id,title,province", "1,活动1,青海省", "1,,海南省")
    with pytest.raises(UsageError, match="row 3: row 2 gives this article another place"):
        extract(save(inputs / "a.jsonl", [news(1)]), out, corrections=fix)


def test_a_sheet_may_have_changed_the_line_breaks_of_a_title(tmp_path, inputs, out):
    fix = sheet(tmp_path, "id,title,province", '1,"甲\n乙",青海省')
    save(inputs / "a.jsonl", [news(1, title="甲\r\n乙\x02")])
    assert extract(inputs, out, corrections=fix).rows_corrected == 1


def test_a_large_undated_partition_searches_each_old_index_file_once(inputs, out, monkeypatch):
    monkeypatch.setattr(writing, "FULL_PART_BYTES", 4000)
    monkeypatch.setattr(blocks, "GROUP_BYTES", 1)
    monkeypatch.setattr(plan, "SMALLEST_SHARD", 3000)
    monkeypatch.setattr(stories, "SKETCHES_IN_MEMORY", 5)
    monkeypatch.setattr(stories, "ROWS_SORTED_AT_ONCE", 20)
    extract(save(inputs / "a.jsonl", map(news, range(5))), out)
    old_parts, searched = len(list(out.glob("province=福建省/*"))), []

    def noting(folder, file, columns, *others):
        searched.append((file, columns[0]))
        return index.search(folder, file, columns, *others)

    monkeypatch.setattr(stories, "search", noting)
    extract(save(inputs / "b.jsonl", (news(n % 30, id=str(n)) for n in range(5, 90))), out)
    rows = rows_in(out)
    assert len(list(out.glob("province=福建省/*"))) > 5
    assert len(searched) == len(set(searched)) == 2 * old_parts  # for keys, and for times
    assert rows.groupby("story")["title"].agg(["nunique", "size"]).values.tolist() == [[1, 3]] * 30


def test_a_correction_does_not_pass_to_the_next_days_bulletin(tmp_path, inputs, out):
    today = inputs / "today.jsonl"
    header = "id,title,published,source_file,source_row,province"
    fix = sheet(tmp_path, header, f"1,通报,2024-05-01,{today},1,青海省")
    for day in (1, 2):
        save(today, [news(day, id="1", title="通报", published=f"2024-05-0{day}")])
        extract(inputs, out, corrections=fix)
        today.rename(inputs / f"day{day}.jsonl")
    assert list(rows_in(out).sort_values("published")["province"]) == ["青海省", "福建省"]


def test_a_correction_follows_its_outlet_or_time_when_rows_shift(tmp_path, inputs, out):
    feed = [
        news(1, town, outlet=outlet, published=f"2024-05-01 {hour}:00")
        for town, outlet, hour in [("厦门", "甲", 10), ("洛阳", "乙", 10), ("绵阳", "乙", 15)]
    ]
    extract(save(inputs / "a.jsonl", feed), out)
    header = "id,outlet,published,source_row,province"
    fix = sheet(
        tmp_path, header, "1,乙,2024-05-01 10:00,2,青海省", "1,乙,2024-05-01 15:00,3,海南省"
    )
    extract(save(inputs / "a.jsonl", [news(2), *feed]), out, corrections=fix)
    assert list(rows_in(out)["province"]) == ["福建省", "青海省", "海南省", "福建省"]


def test_a_correction_by_source_alone_does_not_pass_to_another_file(tmp_path, inputs, out):
    fix = sheet(tmp_path, "id,source_file,province", "1,a.jsonl,青海省")
    with pytest.raises(UsageError, match="no article has the id 1 with this"):
        extract(save(inputs / "b.jsonl", [news(1)]), out, corrections=fix)
    save(inputs / "a.jsonl", [news(1, "洛阳市")])
    extract(inputs, out, corrections=fix)
    assert list(rows_in(out)["province"]) == ["青海省", "福建省"]


def test_a_file_that_is_half_copied_is_not_pruned(today, out):
    today.write_bytes(today.read_bytes()[:30])
    assert (extract(today, out, prune=True).rows_pruned, len(ids_in(out))) == (0, 5)


def test_an_id_of_spaces_is_no_id(inputs, out):
    extract(save(inputs / "a.jsonl", [news(1, id=" "), news(1, id=None)]), out)
    assert [bool(each.strip()) for each in rows_in(out)["id"]] == [True]
