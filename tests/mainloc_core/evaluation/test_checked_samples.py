import json

import pandas as pd
import pytest

from benchmarks.coverage import ARCHIVES, coverage_of
from mainloc_core import export
from pipelines.command import Exit
from tests.folders import folder_of, mainloc, row


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A sample of 40 has 20 of each kind, which stand for 5 and for 15 rows each."""
    rows = [row("简阳市" if n < 100 else "-", topics="污染") for n in range(400)]
    return folder_of(tmp_path_factory.mktemp("checked") / "out", rows, topics=["污染"])


@pytest.fixture
def sample(folder, tmp_path):
    def draw(**flags):
        sheet = export(folder, tmp_path / "a.csv", sample=40, topic="污染", **flags)
        return sheet.sort_values("scope", kind="stable", ignore_index=True)

    return draw


@pytest.fixture
def evaluate(tmp_path, capsys):
    def score(sheet, *flags, code=Exit.DONE):
        sheet.to_csv(tmp_path / "b.csv", index=False)
        told = mainloc(
            capsys, "evaluate", "--labelled", tmp_path / "b.csv", "--json", *flags, code=code
        )
        return json.loads(told.out) if code == Exit.DONE else told.err

    return score


def test_a_sheet_that_nobody_has_checked_has_no_score(folder, sample, evaluate):
    sheet = sample()
    assert "no row is marked as checked" in evaluate(sheet, code=Exit.USAGE)
    assert "no row is marked as checked" in evaluate(export(folder), code=Exit.USAGE)
    sheet.loc[:19, "checked"] = "x"
    assert "no row without a place in China is checked" in evaluate(sheet, code=Exit.USAGE)


def test_a_sample_that_cannot_be_weighted_has_no_score(sample, evaluate):
    sheet = sample().assign(checked="x")
    assert "lost its stratum_size" in evaluate(sheet.drop(columns="stratum_size"), code=Exit.USAGE)
    sheet.loc[0, "exported_place"] = None
    assert "row 2: it has lost its exported_place" in evaluate(sheet, code=Exit.USAGE)


def test_only_checked_rows_are_scored_and_their_weights_are_undone(sample, evaluate):
    sheet = sample()
    sheet.loc[1:9, "checked"] = sheet.loc[20:24, "checked"] = "x"
    sheet.loc[10, "checked"] = "否"
    sheet.loc[0, "city"] = "厦门"  # mended, and so checked, although it is not marked
    sheet.loc[1, "topic_wrong"] = "x"
    sheet.loc[20, "city"] = "洛阳"
    scores = evaluate(sheet, "--level", "city")
    # Ten rows stand for 10 each, and five for 60 each.
    assert (scores["articles"], scores["exact"]) == (15, 100 * (90 + 240) / 400)
    assert scores["by_place"]["河南省/洛阳市"]["labelled"] == 60
    estimates = scores["estimates"]
    assert (estimates.pop("rows"), estimates.pop("level")) == (400, "city")
    assert {name: each["estimate"] for name, each in estimates.items()} == {
        "precision": 80,
        "recall": round(100 * 80 / 150, 1),
        "corrected_total": 90 + 60,
    }
    assert all(each["low"] < each["estimate"] < each["high"] for each in estimates.values())
    assert (
        evaluate(sheet.drop([*range(10, 20), *range(25, 40)]), "--level", "city")["exact"] == 82.5
    )


def test_a_row_that_is_there_twice_counts_once(sample, evaluate):
    sheet = sample().assign(checked="x")
    assert evaluate(pd.concat([sheet, sheet[:9]])) == evaluate(sheet)
    disputed = pd.concat([sheet, sheet[:1].assign(topic_wrong="x")])
    assert "checked twice, with different results" in evaluate(disputed, code=Exit.USAGE)


def test_numbers_may_be_saved_with_a_decimal_comma(sample, evaluate):
    sheet = sample().assign(checked="x")
    saved = {name: sheet[name].astype(str) + ",0" for name in ("code", "stratum_size")}
    saved["code"] = saved["code"].where(sheet["code"].notna())
    assert evaluate(sheet.assign(**saved)) == evaluate(sheet)


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({"county": ""}, None),
        ({"county": "雁江"}, None),
        ({"city": "成都"}, "四川省/成都市"),
        ({"city": "莱芜"}, "山东省/莱芜市"),
        ({"county": "济南市莱芜区"}, "山东省/莱芜市"),
        ({"province": "日本"}, "国外/日本"),
    ],
)
def test_a_sheet_on_old_boundaries_is_judged_on_them(sample, evaluate, changes, label):
    sheet = sample(boundaries=2015).assign(checked="x")
    assert sheet["city"][0] == "资阳市"
    sheet.loc[0, list(changes)] = list(changes.values())
    errors = evaluate(sheet, "--level", "city")["errors"]
    assert [each["labels"] for each in errors] == ([[label]] if label else [])
    assert "another year's boundaries" in evaluate(sheet, "--model", "default", code=Exit.USAGE)


def test_intervals_hold_the_truth_as_often_as_they_claim():
    held = coverage_of(ARCHIVES["rare misses"], checked=100, trials=40)
    assert all(share >= 0.9 and width < 0.5 for share, width in held.values()), held


def test_a_row_that_is_mended_to_outside_the_chosen_place_does_not_belong(sample, evaluate):
    sheet = sample(within="四川").assign(checked="x")
    sheet.loc[:9, "city"] = "厦门"
    sheet.loc[10:19, "city"] = "绵阳"
    estimates = evaluate(sheet, "--level", "province")["estimates"]
    assert (estimates["corrected_total"]["estimate"], estimates["recall"]["estimate"]) == (75, 100)


def test_samples_of_different_rows_are_not_added_up(sample, evaluate):
    sheets = [sample(), sample(seed=1).assign(stratum_size=77)]
    assert "evaluate each alone" in evaluate(pd.concat(sheets).assign(checked="x"), code=Exit.USAGE)
