import pandas as pd
import pytest

from mainloc_core.errors import UsageError
from mainloc_core.topics import read_topics, topics_in

BOTH = (("污染", "污染|雾霾"), ("整治", "河.{0,5}整治"))


def is_found(pattern, text):
    return topics_in(read_topics([f"t={pattern}"], None), [""], [text]).to_pylist() == ["t"]


def test_topics_are_found_in_the_title_or_the_body_and_named_in_their_order():
    titles, bodies = ["河道整治", "", "天晴", "河"], ["雾霾散去", "水污染", "无事", "整治"]
    assert topics_in(BOTH, titles, bodies).to_pylist() == ["污染;整治", "污染", None, None]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("雾霾", "霧霾"),
        ("霧霾", "雾霾"),
        ("[环雾]保", "環保"),
        (r"PM2\.5", "ｐｍ２.５"),
        (r"煤矿\w{2}事故", "煤礦透水事故"),
        (r"\d+人", "３人"),
        ("（图）", "(图)"),
        ("^[一-龥]{2}$", "污染"),
        (r"[\u4e00-\u9fa5]染", "污染"),
        (r"(?i)gdp\s*增长", "GDP\u3000增長"),
        (r"\x{7532}\p{Han}=\x41", "甲乙=A"),
        ("[^河]道", "街道"),
        ("😀", "好😀"),
        ("干旱", "乾旱"),
        ("復甦", "复苏"),
        (r"2\.5%", "２．５％"),
        ("[A-Z][0-9]股", "Ａ１股"),
        (r"\Q(污染)\E", "（汙染）"),
    ],
)
def test_a_pattern_is_found_in_either_script_and_width(pattern, text):
    assert is_found(pattern, text)
    assert not is_found(pattern, "河道 a 1")


def test_a_chinese_character_is_a_word_character_and_nothing_else():
    assert is_found(r"污染\W", "污染。")
    assert not is_found(r"污染\W", "污染源")


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert not is_found("(水+)+灾", "水" * 200_000)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("污染", "a name and a pattern"),
        ("=污染", "a name and a pattern"),
        ("甲|乙=污染", "no ; or"),
        ("甲=污染|", "every article"),
        ("甲=污染｜雾霾", "half-width"),
        ("甲=污染 | 雾霾", "a space beside"),
        ("甲=(污染", "missing"),
        ("甲=[污染", "missing"),
        ("甲=污染(?!源)", "look-around"),
        ("甲=(水{99}){99}", "repetition"),
        ("甲=水.{0,999}灾", "up to 200"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(flag, message):
    with pytest.raises(UsageError, match=message):
        read_topics([flag], None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "# 环保\r\n污染=污染|雾霾\r\n\r\n整治 = 河.{0,5}整治\r\n",
        "污染＝污染|雾霾\n整治＝河.{0,5}整治",
        'name,regex\n污染,污染|雾霾\n整治,"河.{0,5}整治"\n',
        "污染,污染|雾霾\n整治,河.{0,5}整治\n",
        "sep=;\nregex;name\n污染|雾霾;污染\n河.{0,5}整治;整治\n",
        "污染\t污染|雾霾\n整治\t河.{0,5}整治\n",
    ],
)
def test_a_file_of_topics_is_read_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "topics.txt").write_bytes(text.encode(encoding))
    assert read_topics([], tmp_path / "topics.txt") == BOTH


def test_a_workbook_of_topics_and_the_row_of_a_mistake(tmp_path):
    path = tmp_path / "topics.xlsx"
    pd.DataFrame(BOTH, columns=["主题", "关键词"]).to_excel(path, index=False)
    assert read_topics([], path) == BOTH
    with pytest.raises(UsageError, match="污染 is given twice"):
        read_topics(["污染=排污"], path)
    (tmp_path / "topics.csv").write_text("洪水,洪水,\n污染,污染,雾霾\n", encoding="utf-8")
    with pytest.raises(UsageError, match="row 2: it has over two columns"):
        read_topics([], tmp_path / "topics.csv")
