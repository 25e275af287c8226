"""A text file is one article, many, or refused with the flag that says which."""

import re

import pytest

from tests.mainloc_core.archive.reading import read, story, zipped

STORIES = list(map(story, range(20)))
MANY = {
    "headlines": "\n".join(each[:10] + "开门" for each in STORIES),
    "an article a line": "\n".join(STORIES),
    "titled blocks": "".join(f"新馆开放\n{each}\n\n" for each in STORIES),
    "a title and a line": "".join(f"新馆开放\n{each}\n" for each in STORIES),
    "divided blocks": "".join(f"新馆开放\n\n{each}\n\n{each}\n=====\n" for each in STORIES),
    "indented, a long one a line": "".join(f"\u3000\u3000{each * 12}\n" for each in STORIES),
    "titles above paragraphs": "".join(f"新馆开放\n{each}\n{each}\n" for each in STORIES),
    "paragraphs set apart": "".join(f"新馆开放\n\n{each}\n\n{each}\n\n" for each in STORIES),
    "links": "".join(f"新馆\nhttp://a.example\n人很多。\n{each}\n" for each in STORIES),
    "counted": "".join(f"== 第{n}篇 ==\n新馆\n{each}\n" for n, each in enumerate(STORIES)),
}
ONE = {
    "no title": f"{story(0)}\n据了解，图书馆有三层。\n此外，图书馆晚上也开。",
    "subheads": f"新馆\n{story(0)}\n\n一、藏书\n图书馆的书很多。\n\n二、座位\n图书馆的座位不少。",
    "a table of figures": "赛程\n" + "主队对客队\n14日21时\n3；1\n" * 9 + story(0),
    "two dates": f"新馆\n2024-08-01\n{story(0)}\n{story(1)}\n2024-08-02",
    "two rules": f"新馆\n-----\n{story(0)}\n{story(1)}\n-----\n编辑：某人",
    "a subtitle and a byline": f"新的馆今天开放\n——写在开放之际\n本报记者某某某\n{story(0)}",
    "titled": "新馆开放\n" + "\n".join(STORIES),
    "indented": "".join(f"\u3000\u3000{each}\n" for each in STORIES),
    "with labels in its text": "标题：讲座\n内容：\n" + f"时间：8月1日\n{story(0)}\n" * 3,
}


@pytest.mark.parametrize("kind", MANY)
def test_what_may_be_many_is_refused_with_advice_that_works(tmp_path, kind):
    advice = re.findall(r"--format (\w+)", read(tmp_path / "a.txt", MANY[kind]).tally.error)
    assert [len(read(tmp_path / "a.txt", format=each).rows) for each in advice] == [20, 1]


@pytest.mark.parametrize(
    ("block", "parting"),
    [
        ("新馆开放\n{0}\n藏书很多\n{0}\n\n", "blank line"),
        ("新馆开放\n\n{0}\n\n藏书很多\n\n{0}\n\n\n", "title below two blank lines"),
        ("新馆开放\n2024-08-01\n{0}\n\n藏书很多\n{0}\n", "title with a date or a link"),
    ],
)
def test_three_articles_with_subheads_are_parted_where_the_message_says(tmp_path, block, parting):
    error = read(tmp_path / "a.txt", "".join(map(block.format, STORIES[:3]))).tally.error
    assert f"--format blocks starts one at each {parting};" in error
    assert read(tmp_path / "a.txt", format="blocks").column("title") == ["新馆开放"] * 3


@pytest.mark.parametrize("kind", ONE)
def test_one_article_loses_no_line(tmp_path, kind):
    reading = read(tmp_path / "a.txt", ONE[kind])
    (body,) = reading.bodies
    assert (reading.rows[0].title + body).count("图书馆") == ONE[kind].count("图书馆")


def test_each_file_has_its_own_encoding_and_layout(tmp_path):
    (tmp_path / "1.txt").write_text("高雄港迎來郵輪\n一艘郵輪今天上午停靠高雄港。", "big5")
    (tmp_path / "2.txt").write_text(
        "连接：http://a.example/2\n标题：\n牡丹开了\n\n内容：\n人多。", "utf-8"
    )
    (tmp_path / "3.txt").write_text("\n".join(STORIES[:4]), "gbk")
    assert read(tmp_path).column("title") == ["高雄港迎來郵輪", "牡丹开了", STORIES[0]]


def test_a_label_in_a_body_starts_no_article(tmp_path):
    block = f"时间：2024-08-01\n标题：讲座\n内容：{story(0)}\n时间：下周一\n{story(1)}\n\n"
    reading = read(tmp_path / "a.txt", block * 3)
    assert reading.bodies == [f"{story(0)}\n时间：下周一\n{story(1)}"] * 3
    assert reading.dates == ["2024-08-01 00:00"] * 3


def test_markdown(tmp_path):
    sections = "".join(f"## 第{n}节\n\n**{story(n)}**\n\n" for n in range(3))
    one = read(
        tmp_path / "a.md", f"---\ntitle: 新馆\ndate: 2024-08-01\n---\n![图](a.png)\n{sections}"
    )
    assert (one.column("title"), one.dates) == (["新馆"], ["2024-08-01 00:00"])
    assert one.bodies[0].startswith(f"第0节\n\n{story(0)}")
    assert read(tmp_path / "a.md", f"# 新馆\n{sections}").column("title") == ["新馆"]
    linked = "# 今日要闻\n" + sections.replace("**\n", "**\n[原文](https://a.example)\n")
    for digest in (sections, linked):
        assert read(tmp_path / "a.md", digest).column("title") == ["第0节", "第1节", "第2节"]


def test_flags_for_a_tables_columns_leave_a_text_alone(tmp_path):
    assert read(tmp_path / "a.txt", f"新馆\n{story(0)}", body_column="msg").bodies == [story(0)]


def test_headlines_are_refused_in_an_archive_in_markdown_and_among_many_files(tmp_path):
    assert (
        "--format lines"
        in read(tmp_path / "a.zip", zipped({"a.txt": MANY["headlines"]})).tally.error
    )
    assert "--format lines" in read(tmp_path / "a.md", MANY["headlines"]).tally.error
    (tmp_path / "days").mkdir()
    for day in "123":
        (tmp_path / "days" / f"{day}.txt").write_text(MANY["headlines"], "utf-8")
    assert "--format lines" in read(tmp_path / "days").tally.error


@pytest.mark.parametrize("neighbours", [0, 2, 40])
def test_a_file_means_the_same_whatever_lies_beside_it(tmp_path, neighbours):
    for number in range(neighbours):
        (tmp_path / f"{number}.txt").write_text(story(number), "utf-8")
    (tmp_path / "one.txt").write_text(ONE["no title"], "utf-8")
    (tmp_path / "many.txt").write_text(MANY["titled blocks"], "utf-8")
    reading = read(tmp_path)
    assert "--format blocks" in reading.tally.error
    assert len(reading.rows) == neighbours + 1


@pytest.mark.parametrize(
    "entry", ["{0}\n{1}\n", "{1}\n{0}\n\n", "{0}\n2024-08-01\n链接：{1}\n", "{0}。\n{1}\n"]
)
def test_headlines_and_their_links_are_read_as_the_refusal_says(tmp_path, entry):
    titles, links = [f"第{n}馆开放" for n in range(3)], [f"http://a.example/{n}" for n in range(3)]
    error = read(tmp_path / "a.txt", "".join(map(entry.format, titles, links))).tally.error
    assert "--format lines" in error
    reading = read(tmp_path / "a.txt", format="lines")
    assert ([each.rstrip("。") for each in reading.bodies], reading.column("url")) == (
        titles,
        links,
    )
    assert reading.dates == ["2024-08-01 00:00" * ("2024" in entry)] * 3


@pytest.mark.parametrize("line", ["据了解,{}", "{}藏书有1,200册。", "书很多;{}"])
def test_prose_with_a_comma_in_every_line_is_not_taken_for_a_table(tmp_path, line):
    lines = list(map(line.format, STORIES[:6]))
    assert "prose or a table" in read(tmp_path / "a.txt", "\n".join(lines)).tally.error
    assert read(tmp_path / "a.txt", format="lines").bodies == lines


@pytest.mark.parametrize("line", ["{0},{1}", "2024-08-01 09:0{0};{1}", '"文化","{1}"'])
def test_a_column_of_values_shows_a_table_without_a_header(tmp_path, line):
    content = "\n".join(line.format(*each) for each in enumerate(STORIES[:6]))
    assert read(tmp_path / "a.txt", content).bodies == STORIES[:6]
