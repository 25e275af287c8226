"""The folder remembers its flags, and its corrections."""

import pandas as pd
import pytest

from mainloc_core import count
from mainloc_core.errors import UsageError
from mainloc_core.output.output import open_output
from tests.support import articles, extract, ids_in, json_lines, news, rows_in, save


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_a_run_without_the_flags_changes_nothing_until_they_are_forgotten(tmp_path, inputs, out):
    def mill(number):
        return news(number, "蓝鲸纺织厂", desk="财经", city="甲", _key="k", phone="13800000000")

    aliases = written(tmp_path / "aliases.csv", "蓝鲸纺织厂,绍兴市")
    flags = {"keep_columns": ("desk", "city", "_key"), "candidates": 2, "mentions": True}
    first = extract(save(inputs / "a.jsonl", [mill(1)]), out, aliases=aliases, **flags)
    aliases.unlink()
    second = extract(save(inputs / "b.jsonl", [mill(2)]).parent, out)
    assert (second.files, second.settings) == ({"unchanged": 1, "new": 1}, first.settings)
    rows = rows_in(out)
    assert (
        rows[["city", "desk", "input_city", "_key"]].values.tolist()
        == [["绍兴市", "财经", "甲", "k"]] * 2
    )
    assert ("mentions" in rows, "phone" in rows, rows["candidates"].count()) == (True, False, 2)

    forgotten = ["aliases", "keep-columns", "candidates", "mentions"]
    third = extract(inputs / "a.jsonl", out, forget=forgotten)
    rows = rows_in(out)
    assert (third.rows_replaced, third.rows_from_older_models) == (1, 1)
    assert list(rows["model"]) == [third.model, first.model]
    assert list(rows["city"] == "绍兴市") == [False, True]
    assert not {"desk", "candidates", "mentions"} & set(rows)
    assert extract(inputs, out).rows_from_older_models == 0


def test_new_columns_reach_every_part_and_add_to_the_old(inputs, today, out):
    extract(save(inputs / "b.jsonl", [news(8, desk=7)]), out, keep_columns="desk")
    extract(save(inputs / "c.jsonl", [news(9, desk=6, page=2)]), out, keep_columns="page")
    rows = rows_in(out).fillna({"desk": "", "page": ""})
    assert list(rows["desk"] + rows["page"]) == ["", "", "", "", "", "7", "62"]


def test_a_kept_column_never_takes_the_name_of_another(inputs, out):
    record = news(1, story="甲", input_story="乙")
    extract(save(inputs / "a.jsonl", [record]), out, keep_columns=("story", "input_story"))
    assert rows_in(out)[["input_story", "input_input_story"]].values.tolist() == [["甲", "乙"]]


def test_records_that_move_on_the_night_that_a_setting_changes_count_once(inputs, today, out):
    save(today, articles([0, 1]))
    save(inputs / "other.jsonl", articles([2, 3, 4]))
    record = extract(inputs, out, candidates=1)
    assert (record.rows_replaced, record.rows_vanished, ids_in(out)) == (5, 0, [0, 1, 2, 3, 4])


def test_a_reading_flag_is_for_new_files_unless_all_are_to_be_read_again(inputs, out):
    def numbered(number):
        return [news(number, serial=10 * number, paper="厦门")]

    extract(save(inputs / "a.jsonl", numbered(1)), out)
    save(inputs / "b.jsonl", numbered(2))
    assert extract(inputs, out, id_column="serial", outlet_column="paper").files_read_otherwise == 1
    save(inputs / "c.jsonl", numbered(3))
    extract(inputs, out, candidates=1)
    assert (ids_in(out), rows_in(out)["outlet"].count()) == ([1, 20, 30], 2)
    extract(inputs, out, reread=True)
    assert (ids_in(out), rows_in(out)["outlet"].count()) == ([10, 20, 30], 3)


def test_flags_that_mend_one_file_stay_with_it(inputs, today, out):
    odd = inputs / "odd.csv"
    odd.write_bytes(f"id,甲,乙\n7,{news(7)['body']},{news(8)['body']}\n".encode("gb18030"))
    assert list(extract(inputs, out, body_column="丙").failed_files) == [str(odd)]
    assert list(open_output(out).failed_files) == [str(odd)]
    record = extract(inputs, out, body_column="甲", encoding="gb18030")
    assert (record.files, open_output(out).failed_files) == ({"unchanged": 1, "new": 1}, {})
    save(inputs / "tomorrow.jsonl", articles([8]))
    assert not extract(inputs, out, candidates=1).failed_files
    assert ids_in(out) == [0, 1, 2, 3, 4, 7, 8]


@pytest.mark.parametrize(("given", "later"), [("utf-16-le", "utf-16-le"), ("gbk", "utf-8")])
def test_an_encoding_is_remembered_only_if_it_cannot_be_found(inputs, out, given, later):
    (inputs / "a.jsonl").write_text(json_lines([news(1)]), given)
    extract(inputs, out, encoding=given)
    (inputs / "b.jsonl").write_text(json_lines([news(2)]), later)
    assert (extract(inputs, out).failed_files, ids_in(out)) == ({}, [1, 2])


def test_new_flags_reach_a_file_that_was_mostly_rejected(inputs, today, out):
    notice = {"id": "7", "body": "香港深水埗居民的活動昨日舉行，鰂魚涌的居民到場參加。"}
    (inputs / "hk.jsonl").write_text(json_lines([notice]), "big5hkscs")
    assert extract(inputs, out).rejects == {"invalid text": 1}
    record = extract(inputs, out, encoding="big5hkscs")
    assert (record.records_read, record.rows_written, record.settings.reading) == (1, 1, {})


@pytest.mark.parametrize("flags", [{"encoding": "latin-1"}, {"date_column": "title"}])
def test_a_worse_reading_never_replaces_good_rows(today, out, flags):
    before = rows_in(out)
    record = extract(today, out, reread=True, prune=True, **flags)
    assert (list(record.failed_files), record.settings.reading) == ([str(today)], {})
    pd.testing.assert_frame_equal(rows_in(out), before)
    assert extract(today, out).files == {"unchanged": 1}


def test_a_correction_needs_no_source_and_outlasts_edits_and_models(tmp_path, inputs, out):
    source = save(inputs / "a.jsonl", [news(1, published="2024-05-01"), news(2), news(3)])
    extract(source, out)
    source.rename(tmp_path / "away")
    sheet = written(
        tmp_path / "fix.csv", "id,province,city,county\n1,浙江省,金华市,义乌市\n2,福建省,,\n"
    )
    assert extract(inputs, out, corrections=sheet).rows_corrected == 2
    assert extract(inputs, out, corrections=sheet).rows_corrected == 0
    columns = ["province", "code", "city_code", "corrected"]
    expected = [
        ["浙江省", "330782", "330700", True],
        ["福建省", "350000", "", True],
        ["福建省", "350200", "350200", False],
    ]
    assert rows_in(out)[columns].fillna("").values.tolist() == expected
    save(source, [news(1, clauses=15, published="2024-05-01"), news(2), news(3)])
    assert extract(inputs, out, model="paper").rows_replaced == 3
    assert rows_in(out)[columns].fillna("").values.tolist() == expected
    extract(inputs, out, forget="corrections")
    assert set(rows_in(out)["city"]) == {"厦门市"}
    assert not rows_in(out)["corrected"].any()


def test_an_id_with_spaces_round_it_can_be_corrected(tmp_path, inputs, out):
    save(inputs / "a.jsonl", [news(1, id="4912345678901234\t")])
    sheet = written(tmp_path / "fix.csv", "id,province\n4912345678901234\t,青海省\n")
    assert extract(inputs, out, corrections=sheet).rows_corrected == 1


def test_an_unknown_or_shared_id_is_an_error_with_its_row(tmp_path, inputs, out):
    source = save(inputs / "a.jsonl", [news(1), news(2, id="1")])
    extract(source, out)
    sheet = written(tmp_path / "fix.csv", "id,province\n1,青海省\n9,青海省\n")
    with pytest.raises(UsageError, match=r"row 2: 2 articles have the id 1.*\n.*row 3: no article"):
        extract(save(source, [news(3)], "a"), out, corrections=sheet)
    assert ids_in(out) == [1, 1]
    written(sheet, f"id,province,source_file,source_row\n1,青海省,{source},2\n3,无地域,,\n")
    extract(source, out, corrections=sheet)
    assert list(rows_in(out)["province"]) == ["福建省", "青海省", "无地域"]


def test_a_sheet_can_be_given_every_night_though_its_id_is_used_again(tmp_path, inputs, out):
    sheet = written(tmp_path / "fix.csv", "id,province\n1,青海省\n")
    for night in range(2):
        extract(save(inputs / f"{night}.jsonl", [news(night, id="1")]), out, corrections=sheet)
    assert list(rows_in(out)["province"]) == ["青海省", "福建省"]


@pytest.mark.parametrize("flags", [["title_column"], ["id_column"], ["id_column", "title_column"]])
def test_a_correction_outlasts_another_reading_of_its_record(tmp_path, inputs, out, flags):
    save(inputs / "a.jsonl", [news(1, desk="财经"), news(2, desk="体育")])
    extract(inputs, out, corrections=written(tmp_path / "fix.csv", "id,province\n1,青海省\n"))
    extract(inputs, out, reread=True, **dict.fromkeys(flags, "desk"))
    assert list(rows_in(out).sort_values("source_row")["province"]) == ["青海省", "福建省"]


def test_a_sheet_that_names_an_id_which_the_run_changes_is_refused(tmp_path, inputs, out):
    save(inputs / "a.jsonl", [news(1, serial=10), news(2, serial=20)])
    sheet = written(tmp_path / "fix.csv", "id,province\n1,青海省\n")
    extract(inputs, out, corrections=sheet)
    with pytest.raises(UsageError, match="row 2: no article has the id 1"):
        extract(inputs, out, corrections=sheet, reread=True, id_column="serial")
    assert ids_in(out) == [1, 2]
    written(sheet, "id,province\n10,青海省\n")
    extract(inputs, out, corrections=sheet, reread=True, id_column="serial")
    assert rows_in(out)[["id", "province"]].values.tolist() == [["10", "青海省"], ["20", "福建省"]]


def test_several_body_columns_and_the_url_column_are_remembered(inputs, out):
    def post(number):
        return [
            {"id": number, "甲": "昨日举行活动。", "乙": news(number)["body"], "丙": f"p/{number}"}
        ]

    extract(save(inputs / "a.jsonl", post(1)), out, body_column=["甲", "乙"], url_column="丙")
    extract(save(inputs / "b.jsonl", post(2)), out)
    assert rows_in(out)[["city", "url"]].values.tolist() == [["厦门市", "p/1"], ["厦门市", "p/2"]]


def test_topics_and_excerpts_are_remembered_and_a_change_reads_the_files_again(inputs, out):
    save(inputs / "a.jsonl", [news(1, title="河道汙染"), news(2, "洛阳市")])
    extract(inputs, out, topic="污染=污染|雾霾", excerpts=True)
    assert extract(inputs, out, topic="污染=污染|雾霾").records_read == 0
    assert extract(inputs, out, topic="到场=居民到场").records_read == 2
    save(inputs / "b.jsonl", [news(3, title="雾霾")])
    assert extract(inputs, out).records_read == 1
    rows = rows_in(out)
    assert list(rows["topics"]) == ["污染;到场", "到场", "污染;到场"]
    assert rows["excerpt"][1].startswith("洛阳市")
    extract(inputs, out, topics=written(out.with_name("topics.txt"), "霾=霾"))
    assert list(rows_in(out)["topics"].dropna()) == ["霾"]
    extract(inputs, out, forget=["topics", "excerpts"])
    assert (rows_in(out)["topics"].count(), "excerpt" in rows_in(out)) == (0, False)


def test_a_title_tells_apart_articles_from_one_row_of_a_file(tmp_path, inputs, out):
    for night in range(2):
        extract(save(inputs / "today.jsonl", [news(night, id="1")]), out)
    sheet = written(tmp_path / "fix.csv", "id,title,province\n1,活动0,青海省\n")
    extract(inputs, out, corrections=sheet)
    assert list(rows_in(out).sort_values("title")["province"]) == ["青海省", "福建省"]
    extract(inputs, out, prune=True)
    with pytest.raises(UsageError, match="row 2: no article has the id 1 with this title"):
        extract(inputs, out, corrections=sheet)


def test_the_run_counts_the_files_that_a_new_topic_has_not_reached(inputs, today, out):
    other = save(inputs / "other.jsonl", [news(9)])
    assert extract(other, out, topic="海=海").files_outdated == 1
    assert extract(inputs, out).files_outdated == 0


def test_rows_that_a_topic_has_not_reached_are_in_no_total(inputs, today, out, caplog):
    def totals():
        panel = count(out, topic="到场", within="绵阳")
        return panel[["articles", "total_articles"]].sum().tolist()

    extract(save(inputs / "old.jsonl", [news(8, "绵阳市")]), out)
    extract(save(inputs / "new.jsonl", [news(9, "绵阳市")]), out, topic="到场=到场")
    assert totals() == [1, 1]
    assert "last read before the topic was given" in caplog.text
    extract(inputs, out)
    extract(inputs / "new.jsonl", out, topic="海=海")
    assert totals() == [2, 2]
