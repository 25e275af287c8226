"""Text without columns: one article a file, a line or a block; and Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise

from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.labelled import DIVIDER, is_labelled, labelled_article
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fields, Record, Skip
from mainloc_core.errors import UnreadableFileError

_LONGEST_TITLE, _GREAT_LENGTH = 100, 10_000
_DIVIDER, _BLANK_LINES = re.compile(f"^{DIVIDER}", re.M), re.compile(r"\n\s*\n")
_AFTER_BLANK = re.compile(r"^[^\S\n]*\n(?=[^\S\n]*\S)", re.M)
_SENTENCE_ENDS = ("：", "．", "，")
_HEADLINE = re.compile(r"(?!\s)(?:[^\u4e00-\u9fff]*+[\u4e00-\u9fff]){6}")
# Indented, numbered, or like a sentence, a label or a question.
_SUBHEAD = re.compile(r"\s|\W?[一二三四五六七八九十\d]+[、）).．]|.*，|.{,3}：|.*？\s*\n")
# Long, or not indented and starting as news does: with a dateline, or by saying when.
_ARTICLE_LINE = re.compile(
    r".{250}|(?!\s)[^。]{,24}?([社报報网網] ?[电電讯訊]|[近昨今\d][日天晚]|日前)"
)
# A line with a day in it, such as `来源：某报 时间：2024年8月1日`, or with only a link.
_DATE = r"^(?!.*[，。]|.*://|.{60}).*\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d.*"
_DATE_LINE = re.compile(_DATE, re.M)
_BYLINE = re.compile(rf"{_DATE}|^[^\[\n]{{,8}}\[[^\[\]\n]*\]\(http\S*\)$|^https?://\S*$", re.M)
_HEADING = re.compile(r"#(?<![^\n]#)(#{0,5}) +(.*)")  # so written, it is sought by its first mark
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.S)
_LINK = re.compile(r"(!?)\[([^\[\]\n]*+)\]\([^()\s]*(?: [^()\n]*)?\)")


def titled(text: str) -> Fields:
    """The first line is the title, if there is more and it is short enough."""
    title, _, body = text.strip().partition("\n")
    if body and len(title) <= _LONGEST_TITLE:
        return {"title": title.rstrip(), "body": body}
    return {"title": None, "body": text.strip()}


def article_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    if whole := text.whole().strip():
        yield 1, labelled_article(whole) if options.format and is_labelled(whole) else titled(whole)


def line_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    lines = enumerate(map(str.strip, text.lines()), 1)
    return ((row, {"body": line}) for row, line in lines if line)


def block_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    if text.opening.lstrip().startswith(("#", "---")) and len(_HEADING.findall(text.opening)) > 1:
        return markdown_records(text, options)
    return enumerate(map(_dated, map(titled, _blocks(text.lines(), text.opening))), 1)


def check_is_one_article(opening: str) -> None:
    """Refuse a list of headlines, a series of articles, or a great length."""
    lines = list(filter(str.strip, opening.split("\n")))
    titles = list(filter(_is_title, lines))
    is_titled = len(titles) > 1 and titles[0] == lines[0]
    if len(titles) > 0.8 * len(lines) and _are_most(_HEADLINE.match, lines, 3):
        sign, format_ = "its lines look like headlines", "lines"
    elif not titles and _are_most(_ARTICLE_LINE.match, lines, 5):
        sign, format_ = "its lines start as articles do, or are as long", "lines"
    elif is_titled and len(titles) > 4 and _is_series(opening):
        sign, format_ = "it is a series of texts, each with its title", "blocks"
    elif len(opening) > _GREAT_LENGTH:
        sign, format_ = "it is very long", "blocks" if is_titled else "lines"
    else:
        return
    raise UnreadableFileError(
        f"it may hold many articles: {sign}. Give --format {format_} if it does, "
        "or --format article if it is one"
    )


def _is_series(opening: str) -> bool:
    """Three blocks with a divider, date or link each, or seven with a headline."""
    blocks = list(_blocks(opening.splitlines(True), opening))
    is_marked = is_prose if _DIVIDER.search(opening) else _BYLINE.search
    return _are_most(is_marked, blocks, 3) or _are_most(
        lambda b: not _SUBHEAD.match(b.lstrip("\n")), blocks, 7
    )


def _are_most(test: Callable[[str], object], parts: list[str], fewest: int) -> bool:
    return len(parts) >= fewest and sum(map(bool, map(test, parts))) >= max(
        fewest, 0.7 * len(parts)
    )


def _is_title(line: str) -> bool:
    is_short = len(line) <= _LONGEST_TITLE and "。" not in line and "；" not in line
    return is_short and not line.rstrip().endswith(_SENTENCE_ENDS)


def _blocks(lines: Iterable[str], opening: str) -> Iterator[str]:
    """Parted by dividing lines; or by blank lines, if each part has a text below its title."""
    parts = _BLANK_LINES.split(opening.strip())
    whole = sum("。" in part.partition("\n")[2] for part in parts)
    divides: Callable[[str], object]
    if _DIVIDER.search(opening):
        divides = _DIVIDER.match
    elif whole > max(1, 0.9 * len(parts)):
        divides = str.isspace
    else:
        return _from_titles(lines, opening)
    groups = groupby(lines, lambda line: not divides(line))
    return filter(str.strip, ("".join(group) for is_text, group in groups if is_text))


def _from_titles(lines: Iterable[str], opening: str) -> Iterator[str]:
    """If several titles have a date or a link, or follow a blank line, the others are subheads."""
    headings = [run for is_heading, run in _runs(opening.splitlines(True)) if is_heading]
    tests = (_BYLINE.search, _AFTER_BLANK.search, str.strip)
    starts_block = next((t for t in tests if sum(map(bool, map(t, headings))) > 1), str.strip)
    block = ""
    for is_heading, run in _runs(lines):
        if block.strip() and is_heading and starts_block(run):
            # What stands above a blank line, such as an editor's name, ends the article before.
            title = _AFTER_BLANK.search(_BYLINE.split(run)[0])
            yield block + run[: title.start() if title else 0]
            block = run[title.start() if title else 0 :]
        else:
            block += run
    if block.strip():
        yield block


def _runs(lines: Iterable[str]) -> Iterator[tuple[bool, str]]:
    """Of lines that are blank or like titles, and of the paragraphs between them."""
    return ((key, "".join(run)) for key, run in groupby(lines, _is_title))


def _dated(fields: Fields, otherwise: str | None = None) -> Fields:
    """A date on a line of its own, above the first sentence, is the article's."""
    found = _DATE_LINE.search("".join(fields["body"][:300].partition("。")[:2]))
    return {**fields, "date": found[0] if found else otherwise}


def markdown_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """One article, unless its sections are all there is, or most have a date or a link."""
    whole, about = text.whole(), {}
    if front := _FRONT_MATTER.match(whole):
        pairs = (line.partition(":") for line in front[1].split("\n"))
        about = {key: value.strip(" \"'") for key, _, value in pairs if role_of(key)}
        whole = whole[front.end() :]
    sections = _sections(whole)
    inside = sum(map(chinese_in, sections))
    outside = chinese_in(whole) - inside
    is_digest = options.format == "blocks" or not (outside or "title" in about)
    if (is_digest and len(sections) > 1) or _are_most(_BYLINE.search, sections, 2):
        if outside:
            yield 0, Skip.of_text("the text outside its sections", outside, inside)
        for row, section in enumerate(sections, 1):
            title, _, body = _unmarked(section).partition("\n")
            yield row, _dated({"title": title, "body": body}, about.get("date"))
    elif plain := _unmarked(whole):
        yield 1, _dated({"body": plain} if "title" in about else titled(plain)) | about


def _sections(whole: str) -> list[str]:
    """Those of the top level if it has several, or else those of the commonest."""
    headings = list(_HEADING.finditer(whole))
    levels = Counter(len(heading[1]) for heading in headings)
    level = 0 if levels[0] > 1 else max(levels, key=levels.__getitem__, default=0)
    starts = [heading.start() for heading in headings if len(heading[1]) <= level]
    sections = (whole[start:end] for start, end in pairwise([*starts, None]))
    return [section for section in sections if section.startswith("#" * (level + 1))]


def _unmarked(markdown: str) -> str:
    """Without the marks of headings and emphasis, pictures, or the addresses of links."""
    if "](" in markdown:
        markdown = _LINK.sub(lambda link: "" if link[1] else link[2], markdown)
    return _HEADING.sub(lambda heading: heading[2].rstrip(" #"), markdown).replace("**", "").strip()
