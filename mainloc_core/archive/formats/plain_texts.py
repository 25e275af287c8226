"""Text without columns: one article a file, a line or a block; and Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, groupby, pairwise
from statistics import median

from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.labelled import (
    DIVIDER,
    DOCUMENT_NUMBER,
    is_divider,
    is_labelled,
    labelled_article,
    labelled_articles,
)
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import LONGEST_RECORD, Fields, Record, Skip
from mainloc_core.errors import UnreadableFileError

_SHORTEST_HEADLINE, _LONGEST_TITLE, _HEADING_LINES = 6, 100, 8
_LONGEST_COLLECTED, _LONG_LIST = 500_000, 50  # bytes; lines
_LONGEST_BYLINE, _FEW_LINES = 60, 5
# The median paragraph of 97 articles in 100 is under 185 characters.
_USUAL_PARAGRAPH, _LONG_PARAGRAPH, _WHOLE_ARTICLE = 150, 240, 400
_IS_INDENTED = re.compile(r"\s").match
_HAS_DAY = re.compile(r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d").search
_HAS_DIVIDER = re.compile(f"^{DIVIDER}", re.M).search
ENDS_WITH_NUMBER = re.compile(f"\n{DOCUMENT_NUMBER}$", re.M)
_BLANK_LINES = re.compile(r"\n\s*\n")
_DATELINE = re.compile(r"[^，。]{2,24}(?:[日社报網网]\s?[电電讯訊]|消息)[\s（(：:]")
# How a first paragraph of news starts, and how one does that goes on from another.
_IS_LEAD = re.compile(r"[^。]{0,24}?(?:[近昨今][日天晚]|日前|\d日|[获獲]悉)").match
_GOES_ON = re.compile(
    r"\s*(?:[“「（(他她该該其这這此但而另]|[据據](?:了解|悉|介[绍紹])|同[时時]|[与與对對为為]此|目前|截至"
    r"|下一步|接下[来來]|[随隨最][后後]|未[来來]|[经經]查|[责責]任?[编編])"
).match
_IS_SUBHEAD = re.compile(r"\s*[（(]?[一二三四五六七八九十]+[、）)]").match
_ENDS_A_SENTENCE = re.compile(r"；|[：．，]$|[^\d.]\.$")
_HEADING = re.compile(r"#(?<![^\n]#)(#{0,5}) +(.*)")  # so written, it is sought by its first mark
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.S)
_LINK = re.compile(r"(!?)\[([^\[\]\n]*+)\]\([^()\s]*(?: [^()\n]*)?\)")
_LINK_LINE = re.compile(r"^[^\[\n]{0,8}\[[^\[\]\n]*\]\(http\S*\)$|^https?://\S*$", re.M)


def titled(text: str) -> Fields:
    """The first line is the title, if there is more and it is short enough."""
    title, _, body = text.strip().partition("\n")
    if body and len(title) <= _LONGEST_TITLE:
        return {"title": title.rstrip(), "body": body}
    return {"title": None, "body": text.strip()}


def article_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """The first line is the title, unless the parts are labelled."""
    if whole := text.whole().strip():
        yield 1, labelled_article(whole) if is_labelled(whole) else titled(whole)


def labelled_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    return _numbered(labelled_articles(text.blocks(), text.opening), text)


def line_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    for row, line in enumerate(text.lines(), 1):
        if line[-1] != "\n" and text.is_cut_short():
            yield row, Skip.unfinished(row)
        elif not line.isspace():
            yield row, {"body": line.strip()}


def block_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """Articles parted by Markdown's headings, dividing lines, blank lines or else titles."""
    if len(_HEADING.findall(text.opening)) > 1:
        return _section_records(text, is_digest=True)
    if _HAS_DIVIDER(text.opening):
        blocks = _between(text.lines(), is_divider)
    elif _BLANK_LINES.search(text.opening.strip()) and not _has_lone_titles(text.opening):
        blocks = _between(text.lines(), str.isspace)
    else:
        blocks = _from_titles(text.lines())
    return _numbered((_dated(titled(block)) for block in blocks if block.strip()), text)


def markdown_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """One article, unless its sections are articles."""
    return _section_records(text, is_digest=False)


def sign_of_many(text: Text, is_one_of_many: bool) -> tuple[str, str] | None:
    """Why a text with no labels may hold many articles, and the format that would read them.

    Among many such files one article each is usual, so it takes a plainer sign.
    """
    opening = text.opening
    is_long = len(text.start) >= (300_000 if is_one_of_many else 40_000)
    if not is_long and is_one_of_many and opening.count("\n") < _FEW_LINES:
        return None
    lines = _filled(opening)
    if sign := _sign_of_blocks(opening, lines, is_one_of_many):
        return sign, "blocks"
    if sign := "it is very long" if is_long else _sign_of_lines(lines, is_one_of_many):
        return sign, "blocks" if _HAS_DIVIDER(opening) or _are_titled(lines) else "lines"
    return None


def suits_a_collection(text: Text) -> bool:
    """Whether it may be one article: it is not huge, a long list, a table or an export."""
    opening = text.opening
    if len(text.start) > _LONGEST_COLLECTED or (
        "。" not in opening and len(_filled(opening)) > _LONG_LIST
    ):
        return False
    first = opening.partition("\n")[0]
    is_header = "\t" in first or (first.count(",") > 0 and any(map(role_of, first.split(","))))
    return not is_header and not ENDS_WITH_NUMBER.search(opening)


def may_be_unmarked(markdown: str) -> bool:
    """Whether a .md file has so little structure that it may be any kind of plain text."""
    return not _FRONT_MATTER.match(markdown) and len(_HEADING.findall(markdown)) < 2


def _sign_of_blocks(opening: str, lines: Sequence[str], is_one_of_many: bool) -> str | None:
    several = 5 if is_one_of_many else 2
    if _HAS_DIVIDER(opening):
        blocks = [
            block for block in _between(opening.splitlines(True), is_divider) if is_prose(block)
        ]
        are_titled = all(_is_title(block.lstrip().partition("\n")[0]) for block in blocks)
        if len(blocks) > several or (len(blocks) == several and are_titled):
            return "dividing lines part it"
    sections = _sections(lines)
    if len(sections) < several:
        return None
    bylines = sum(any(map(_is_byline, heading)) for heading, _ in sections)
    if bylines >= several and bylines > 0.7 * len(sections):
        return "each of its blocks has a date or a link"
    firsts = [first for _, first in sections]
    leads, datelines = _count(_is_lead, firsts), _count(_DATELINE.match, firsts)
    if (leads > several and leads > 0.7 * len(firsts)) or datelines > several:
        return "its blocks start as news does"
    if is_one_of_many:
        has_titles = len(lines) >= 30 and _alternates(lines)
    else:
        are_subheads = any(_IS_SUBHEAD(heading[-1]) for heading, _ in sections[1:])
        has_titles = not are_subheads and (_alternates(lines) or _has_titled_blocks(opening))
    return "its blocks start with titles" if has_titles else None


def _sign_of_lines(lines: Sequence[str], is_one_of_many: bool) -> str | None:
    lengths = [len(line) for line in lines if not _is_title(line)]
    usual = median(lengths) if len(lengths) > 1 else 0
    is_likely_one = is_one_of_many or (usual and _is_title(lines[0]) and not _are_titled(lines))
    longest, fewest = (_WHOLE_ARTICLE, _FEW_LINES) if is_likely_one else (_LONG_PARAGRAPH, 2)
    if usual > longest and len(lengths) > fewest:
        return "its lines are as long as articles"
    if len(lines) <= (_FEW_LINES if is_one_of_many else 2):
        return None
    if _count(_DATELINE.match, lines) > max(8 if is_one_of_many else 2, len(lines) / 3):
        return "it has many datelines"
    if 2 * _count(_IS_INDENTED, lines) > len(lines):
        return None
    in_headlines = sum(map(len, filter(_is_headline, lines)))
    if in_headlines > (0.9 if is_one_of_many else 0.7) * sum(map(len, lines)):
        return "its lines look like headlines"
    if len(lines[0]) <= _LONGEST_TITLE and "。" not in lines[0] and role_of(lines[0]) != "body":
        return None
    going_on = _count(_GOES_ON, lines[1:])
    if usual < _USUAL_PARAGRAPH and going_on > 0.15 * len(lines):
        return None
    if is_one_of_many:
        are_leads = _count(_is_lead, lines) > 0.7 * len(lines)
        is_many = len(lines) > 150 or (not going_on and (are_leads or len(lines) > 40))
    else:
        is_many = not _DATELINE.match(lines[0]) or any(map(_DATELINE.match, lines[1:]))
    return "it has many lines and no title" if is_many else None


def _are_titled(lines: Sequence[str]) -> bool:
    """Whether titles stand above paragraphs, where lines all alike would be an article each."""
    titles = _count(_is_title, lines)
    return 1 < titles < 0.7 * len(lines) and _is_title(lines[0])


def _sections(lines: Sequence[str]) -> list[tuple[list[str], str]]:
    """Each run of title-like lines that has a paragraph below it, with that paragraph."""
    runs = [list(run) for _, run in groupby(lines, _is_title)]
    pairs = pairwise(runs)
    return [(heading, below[0]) for heading, below in pairs if _is_title(heading[0])]


def _count(test: Callable[[str], object], lines: Iterable[str]) -> int:
    return sum(map(bool, map(test, lines)))


def _is_headline(line: str) -> bool:
    return _is_title(line) and chinese_in(line) >= _SHORTEST_HEADLINE


def _is_lead(paragraph: str) -> bool:
    return bool(_DATELINE.match(paragraph) or _IS_LEAD(paragraph))


def _is_date_line(line: str) -> bool:
    """Such as `2024-08-01`, or `来源：某报 时间：2024年8月1日`."""
    return (
        len(line) < _LONGEST_BYLINE and bool(_HAS_DAY(line)) and not re.search("[，。]|://", line)
    )


def _is_byline(line: str) -> bool:
    return _is_date_line(line) or bool(_LINK_LINE.search(line))


def _has_lone_titles(opening: str) -> bool:
    """Then blank lines part paragraphs, and not articles."""
    blocks = _BLANK_LINES.split(opening.strip())
    titles = sum("\n" not in block and _is_title(block) for block in blocks)
    return 1 < titles < len(blocks)


def _has_titled_blocks(opening: str) -> bool:
    """Whether most of what follows a blank line is a title, with its text right below it."""
    blocks = [block.strip().partition("\n") for block in _BLANK_LINES.split(opening.strip())]
    titled_blocks = sum(_is_title(first) and is_prose(rest) for first, _, rest in blocks)
    return titled_blocks > max(1, len(blocks) / 2)


def _alternates(lines: Sequence[str]) -> bool:
    """A title and one paragraph, again and again."""
    titles, bodies = lines[:-1:2], lines[1:-1:2]  # the last line may be cut short
    return len(lines) > 3 and all(map(_is_title, titles)) and not any(map(_is_title, bodies))


def _is_title(line: str) -> bool:
    return len(line) <= _LONGEST_TITLE and "。" not in line and not _ENDS_A_SENTENCE.search(line)


def _filled(text: str) -> list[str]:
    return [line for line in text.split("\n") if line and not line.isspace()]


def _between(lines: Iterable[str], divides: Callable[[str], object]) -> Iterator[str]:
    groups = groupby(lines, lambda line: not divides(line))
    return ("".join(group) for is_text, group in groups if is_text)


def _from_titles(lines: Iterable[str]) -> Iterator[str]:
    block: list[str] = []
    for line in filterfalse(str.isspace, lines):
        if block and _is_title(line) and not _is_title(block[-1]):
            yield "".join(block)
            block = []
        block.append(line)
    yield "".join(block)


def _numbered(records: Iterable[Fields | Skip], text: Text) -> Iterator[Record]:
    """Nothing marks the end of the last one, so it waits if the file is being written."""
    row, last = 0, None
    for record in records:
        if isinstance(record, Skip):
            yield row, record
            continue
        if last is not None:
            yield row, last
        row, last = row + 1, record
    if last is not None:
        yield row, Skip.unfinished(row, "record") if text.has_grown() else last


def _dated(fields: Fields) -> Fields:
    """A date on a line of its own, above the first sentence, is the article's."""
    top = "".join(fields["body"].partition("。")[:2]).lstrip().split("\n")[:_HEADING_LINES]
    return {**fields, "date": next(filter(_is_date_line, top), None)}


def _section_records(text: Text, is_digest: bool) -> Iterator[Record]:
    whole = text.whole()
    if len(whole) > LONGEST_RECORD:
        raise UnreadableFileError(f"it has over {LONGEST_RECORD:,} characters; split it")
    about: Fields = {}
    if front := _FRONT_MATTER.match(whole):
        pairs = (line.partition(":") for line in front[1].split("\n"))
        about = {key: value.strip(" \"'") for key, _, value in pairs if role_of(key)}
        whole = whole[front.end() :]
    sections = _article_sections(whole, is_digest, has_title="title" in about)
    if not sections:
        if whole.strip():
            fields = {"body": _unmarked(whole)} if "title" in about else titled(_unmarked(whole))
            yield 1, _dated(fields) | about
        return
    if sum(map(len, sections)) < len(whole.strip()):
        yield 0, Skip("the text outside its sections", "no article")
    for row, section in enumerate(sections, 1):
        title, _, body = _unmarked(section).partition("\n")
        fields = _dated({"title": title, "body": body})
        yield row, {**fields, "date": fields["date"] or about.get("date")}


def _article_sections(whole: str, is_digest: bool, has_title: bool) -> list[str]:
    """The commonest level's, if nothing is above them or most have a link, date or dateline."""
    headings = list(_HEADING.finditer(whole))
    if not headings:
        return []
    level = Counter(len(heading[1]) for heading in headings).most_common(1)[0][0]
    if not has_title and sum(not heading[1] for heading in headings) > 1:
        level = 0
    bounds = [heading for heading in headings if len(heading[1]) <= level]
    ends = [*(heading.start() for heading in bounds[1:]), len(whole)]
    sections = [
        whole[heading.start() : end]
        for heading, end in zip(bounds, ends, strict=True)
        if len(heading[1]) == level
    ]

    def stands_alone(section: str) -> bool:
        lines = section.split("\n")[1:_HEADING_LINES]
        has_date = any(_is_date_line(line) or _DATELINE.match(line) for line in lines)
        return has_date or bool(_LINK_LINE.search(section))

    is_all = not has_title and sum(map(len, sections)) >= len(whole.strip())
    are_articles = is_digest or is_all or sum(map(stands_alone, sections)) > 0.7 * len(sections)
    return sections if are_articles and len(sections) > 1 else []


def _unmarked(markdown: str) -> str:
    """Without the marks of headings and emphasis, pictures, or the addresses of links."""
    if "](" in markdown:
        markdown = _LINK.sub(lambda link: "" if link[1] else link[2], markdown)
    return _HEADING.sub(lambda heading: heading[2].rstrip(" #"), markdown).replace("**", "").strip()
