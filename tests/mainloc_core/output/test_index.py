"""The index is checked by every run, and made again where it is damaged."""

import shutil

import pandas as pd
import pytest

from mainloc_core.errors import UsageError
from mainloc_core.output.folder import index
from tests.support import articles, extract, ids_in, news, rows_in, save

DAMAGE = {
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "one byte": lambda path: path.write_bytes(path.read_bytes().replace(b"PAR1\x15", b"PAR1\x16")),
    "deleted": lambda path: shutil.rmtree(path.parent, ignore_errors=True),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt_without_the_input(inputs, out, damage):
    old, edit = (news(9, clauses=clauses, published="2024-05-01") for clauses in (14, 15))
    extract(save(inputs / "a.jsonl", [*articles([0, 1, 2, 2]), old, edit]), out)
    before = rows_in(out)
    (inputs / "a.jsonl").unlink()
    for path in list(out.glob("_mainloc/index/*")):
        if damage != "one byte" or b"PAR1\x15" in path.read_bytes():
            DAMAGE[damage](path)
    assert extract(inputs, out).index_files_rebuilt >= 5
    pd.testing.assert_frame_equal(rows_in(out), before)
    again = [*articles([1, 2, 3]), old, {**edit, "body": edit["body"] + "完。"}]
    record = extract(save(inputs / "b.jsonl", again), out)
    assert (record.rows_edited, record.index_files_rebuilt) == (1, 0)
    assert ids_in(out) == [0, 1, 2, 3, 9]


def test_stories_go_on_after_a_rebuild(inputs, out):
    extract(save(inputs / "a.jsonl", [news(1)]), out)
    (story,) = rows_in(out)["story"]
    shutil.rmtree(out / "_mainloc/index")
    extract(save(inputs / "b.jsonl", [news(1, id="2")]).parent, out)
    assert list(rows_in(out)["story"]) == [story, story]


def test_a_copy_of_the_folder_needs_no_rebuilding(tmp_path, today, out):
    record = extract(today, shutil.copytree(out, tmp_path / "copy"))
    assert (record.index_files_rebuilt, record.records_read) == (0, 0)


def test_damage_that_leaves_no_sign_on_the_file_stops_the_run(today, out, monkeypatch):
    for path in out.glob("_mainloc/index/*"):
        content = path.read_bytes()
        path.write_bytes(content[:4] + bytes(len(content) // 3) + content[4 + len(content) // 3 :])
    monkeypatch.setattr("mainloc_core.output.commit.checked", lambda _, file: file)
    with pytest.raises(UsageError, match="is damaged; delete it"):
        extract(save(today, articles([1]), "a"), out)
    assert ids_in(out) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("damage", [b"A" * 200, b"\0"])
def test_a_damaged_footer_stops_the_run_and_names_its_part(inputs, out, damage):
    extract(save(inputs / "a.jsonl", [news(1)]), out)
    (part,) = out.glob("province=福建省/*")
    content = bytearray(part.read_bytes())
    start = content.index(b"mainloc.records") + 60
    content[start : start + len(damage)] = damage
    part.write_bytes(content)
    with pytest.raises(UsageError, match=f"{part.name} is damaged"):
        extract(save(inputs / "b.jsonl", [news(2)]), out)


def test_a_search_finds_its_entries_in_any_group(inputs, out, monkeypatch):
    monkeypatch.setattr(index, "GROUP_ENTRIES", 3)
    extract(save(inputs / "a.jsonl", map(news, range(40))), out)
    assert extract(save(inputs / "b.jsonl", map(news, range(0, 60, 3))), out).repeats == 14


@pytest.mark.parametrize("restored", ["_mainloc/ledger.json", "province=福建省/*"])
def test_one_file_from_an_earlier_night_stops_the_run(inputs, out, restored):
    extract(save(inputs / "a.jsonl", [news(1)]), out)
    (path,) = out.glob(restored)
    earlier = path.read_bytes()
    extract(save(inputs / "b.jsonl", [news(2)]), out)
    path.write_bytes(earlier)
    with pytest.raises(UsageError, match="is not the part that"):
        extract(save(inputs / "c.jsonl", [news(3)]), out)


@pytest.mark.parametrize(
    ("journal", "message"),
    [
        ("\0\0\0", "journal.json is damaged"),
        ('{"moves": [["_mainloc/staging/a", "_rejected/a"]], "removals": ["PART"]}', "removed"),
    ],
)
def test_a_commit_that_cannot_be_finished_removes_nothing(today, out, journal, message):
    part = next(out.glob("province=福建省/*")).relative_to(out)
    (out / "_mainloc/journal.json").write_text(journal.replace("PART", str(part)), "utf-8")
    with pytest.raises(UsageError, match=message):
        extract(today, out)
    assert ids_in(out) == [0, 1, 2, 3, 4]


def test_a_rebuild_keeps_an_answer_that_rests_on_a_repeats_outlet(inputs, out):
    notice = {"id": "1", "body": "我县今日召开防汛工作会议，县长要求各乡镇落实责任。"}
    save(inputs / "a.jsonl", [notice])
    extract(save(inputs / "b.jsonl", [{**notice, "outlet": "安吉新闻网"}]).parent, out)
    shutil.rmtree(out / "_mainloc/index")
    extract(inputs, out)
    assert list(rows_in(out)["county"]) == ["安吉县"]
