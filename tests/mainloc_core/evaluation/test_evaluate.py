import json

import openpyxl
import pytest

from benchmarks import accuracy
from mainloc_core import api, export, schema
from mainloc_core.archive.options import ReadOptions
from mainloc_core.evaluation.labels import read_labelled
from mainloc_core.evaluation.predictions import answers_of_model
from mainloc_core.gazetteer.places import load_places
from pipelines.command import Exit
from tests.folders import folder_of, mainloc, row
from tests.support import default_model, save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [
        row("北京市/朝阳区", id="001", confidence=0.99, also="河北省/唐山市;天津市/河西区"),
        row("义乌市", id="002", confidence=0.95),
        row("杭州市", id="003", confidence=0.6),
        row("仙桃市", id="004", confidence=0.4),
    ]
    return folder_of(tmp_path_factory.mktemp("evaluate") / "out", rows)


def scores_of(capsys, *arguments):
    return json.loads(mainloc(capsys, "evaluate", "--json", "--labelled", *arguments).out)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_mended_sheet_is_scored_alone_or_against_its_folder(folder, tmp_path, capsys, lang):
    sheet = tmp_path / "check.xlsx"
    export(folder, sheet, sample=4, lang=lang)
    book = openpyxl.load_workbook(sheet)
    next(cells for cells in book.active.rows if cells[0].value == "003")[4].value = "金华"
    for number in range(2, 6):
        book.active[f"I{number}"] = "x"
    book.active.append(["核对完毕"])
    book.save(sheet)
    for source in ([], ["--output", folder]):
        scores = scores_of(capsys, sheet, "--level", "city", *source)
        assert (scores["exact"], [error["id"] for error in scores["errors"]]) == (75, ["003"])
        assert {place: list(each.values()) for place, each in scores["by_place"].items()} == {
            "浙江省/金华市": [2, 1, 100, 50],
            "北京市": [1, 1, 100, 100],
            "湖北省/仙桃市": [1, 1, 100, 100],
            "浙江省/杭州市": [0, 1, 0, None],
        }
        table = {r["at_least"]: (r["coverage"], r["exact"]) for r in scores["by_confidence"]}
        assert [table[0], table[0.5], table[0.95]] == [(100, 75), (75, 66.7), (50, 100)]
    printed = mainloc(capsys, "evaluate", "--labelled", sheet).out
    assert "0.5 or more 3 75.0 66.7" in " ".join(printed.split())
    assert "浙江省 2 2 100.0 100.0" in " ".join(printed.split())


def test_labels_that_stop_at_the_city_are_judged_there(folder, tmp_path, capsys):
    labels = tmp_path / "labels.csv"
    labels.write_text("id,city\n001,北京\n002,金华\n003,杭州\n004,天门\n", encoding="utf-8")
    flags = [labels, "--output", folder]
    assert scores_of(capsys, *flags)["exact"] == 25
    assert scores_of(capsys, *flags, "--level", "city")["exact"] == 75
    assert scores_of(capsys, *flags, "--level", "province")["exact"] == 100


def test_also_is_scored_against_subjects_by_city(folder, tmp_path, capsys):
    labels = [
        {"id": "001", "answers": ["北京市"], "subjects": ["北京市", "天津市", "保定市", "廊坊市"]},
        {"id": "002", "answers": ["义乌市"], "subjects": []},
    ]
    also = scores_of(capsys, save(tmp_path / "a.jsonl", labels), "--output", folder)["also"]
    assert also == {"labelled": 3, "answered": 2, "precision": 50, "recall": 33.3}


def test_titles_tell_apart_rows_that_share_an_id(tmp_path, capsys):
    rows = [row("义乌市", id="1", title="年货"), row("洛阳市", id="1", title="牡丹")]
    flags = ["--output", folder_of(tmp_path / "out", rows)]
    titled = save(tmp_path / "a.jsonl", [{"id": "1", "title": "牡丹", "city": "洛阳"}])
    assert scores_of(capsys, titled, *flags)["exact"] == 100
    bare = save(tmp_path / "b.jsonl", [{"id": "1", "city": "洛阳"}])
    assert (
        "disagree" in mainloc(capsys, "evaluate", "--labelled", bare, *flags, code=Exit.USAGE).err
    )


def test_the_model_gets_the_outlet_and_the_year_and_never_the_label(tmp_path, monkeypatch):
    label = "新疆维吾尔自治区/伊犁哈萨克自治州/察布查尔锡伯自治县"
    article = {"title": "开镰", "来源": "伊犁日报", "published": "1990-07-01", "answer": label}
    labels = save(tmp_path / "a.jsonl", [article] * 12)
    asked = []

    def answer_all(locator, articles):
        asked.extend(articles)
        return schema.ANSWER.empty_table()

    monkeypatch.setattr(api, "answer_all", answer_all)
    answers_of_model(default_model(), read_labelled([str(labels)], ReadOptions()))
    assert asked == [("开镰", "", "伊犁日报", 1990)] * 12


@pytest.mark.parametrize(("name", "status"), [("mine", Exit.DONE), ("dev", Exit.FAILED)])
def test_accuracy_scores_each_set_by_kind_and_fails_under_a_gate(tmp_path, capsys, name, status):
    text = {"title": "洛阳牡丹盛开", "body": "河南洛阳的牡丹园昨日开园，洛阳市增开了公交。"}
    labels = [{**text, "kind": kind, "answers": [kind]} for kind in ("洛阳市", "杭州市")]
    save(tmp_path / f"gold/{name}.jsonl", labels)
    save(tmp_path / "gold/addresses.jsonl", [{"text": "和平路12号", "expected": []}])
    assert accuracy.main([str(tmp_path), "--models", "default", "--device", "cpu"]) == status
    printed = capsys.readouterr().out
    assert ("misses its gate" in printed) == (status == Exit.FAILED)
    assert "addresses" not in printed
    for line in ("| default | 50.0 | 50.0 |", "| 洛阳市 | 1 | 100.0 |", "| 杭州市 | 1 | 0.0 |"):
        assert line in printed


@pytest.mark.parametrize(
    ("answer", "path"),
    [
        ({"domestic": ["北京市", "市辖区", "朝阳区"]}, "北京市/朝阳区"),
        ({"domestic": ["湖北省", "省直辖县级行政区划", "仙桃市"]}, "湖北省/仙桃市"),
        ({"domestic": ["江苏省", "苏州市", "未知园区"]}, "江苏省/苏州市"),
        ({"foreign": ["美国", "美利坚合众国"]}, "国外/美国"),
        ({"foreign": ["未知国", ""]}, "国外"),
        ({}, "无地域"),
    ],
)
def test_a_peer_loses_nothing_by_its_spelling(answer, path):
    assert load_places()[accuracy.peer_place(answer)].path == path
