"""Text without columns: one article a file, a line or a block; and Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise, takewhile

from mainloc_core.archive.chinese import chinese_in
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.labelled import DIVIDER, is_labelled, labelled_records
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fields, Record, Skip
from mainloc_core.errors import UnreadableFileError

_LONGEST_TITLE, _GREAT_LENGTH = 100, 10_000
_DIVIDER, _GAP = re.compile(rf"\n{DIVIDER}", re.M), re.compile(r"\n\s*\n")
_ONE_BLANK, _TWO_BLANKS = (re.compile(rf"^([^\S\n]*\n){{{n}}}(?=.*\S)", re.M) for n in (1, 2))
_HEADLINE = re.compile(r"(?!\s)(?:[^\u4e00-\u9fff]*+[\u4e00-\u9fff]){6}")
_NUMBERED = re.compile(r"\W?[一二三四五六七八九十]+[、）)]")
_LIKE_PROSE = re.compile(r"\n*+(\s|\W?\d+[、）).．]|.*，|.{,3}：|.*？\s*\n)")
# Long, or not indented and starting as news does: with a 【headline】, a dateline, or when it was.
_ARTICLE_LINE = re.compile(
    r".{250}|【[^】]{8,}】.|(?!\s)[^。]{,24}?([社报報网網] ?[电電讯訊]|[近昨今\d][日天晚]|日前)"
)
# A line with a day in it, such as `来源：某报 时间：2024年8月1日`, or with only a link.
_DATE = r"^(?!.*[，。]|.*://|.{60}).*\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d.*"
_DATE_LINE = re.compile(_DATE, re.M)
_BYLINE = re.compile(rf"{_DATE}|^[^\[\n]{{,8}}\[[^\[\]\n]*\]\(http\S*\)$|^https?://\S*$", re.M)
# A line that is nothing but a link or a date, and so tells of another line.
_DETAIL = re.compile(
    r"\s*(?:\w{1,6}[:：]\s*)?"
    r"(?:(?P<url>https?://[!-~]+)|(?P<date>\d{4}[-/.年]\d\d?[-/.月]\d[\d日 :]*))\s*"
)
_HEADING = re.compile(r"#(?<![^\n]#)(#{0,5}) +(.*)")  # so written, it is sought by its first mark
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.S)
_LINK = re.compile(r"(!?)\[([^\[\]\n]*+)\]\([^()\s]*(?: [^()\n]*)?\)")

# Where a block starts, in the words that tell the user.
_DIVIDED, _SPACED, _DATED = "dividing line", "blank line", "title with a date or a link"
_BELOW_TWO, _BELOW_ONE = "title below two blank lines", "title below a blank line"
_UNMARKED = "short line with no full stop, even a subhead, unless you part them with lines of ---"
_BETWEEN = {_DIVIDED: re.compile(DIVIDER), _SPACED: re.compile(r"\s*$")}
_AT_TITLES = {_DATED: _BYLINE, _BELOW_TWO: _TWO_BLANKS, _BELOW_ONE: _ONE_BLANK}


def titled(text: str) -> Fields:
    """The first line is the title, if there is more and it is short enough."""
    title, _, body = text.strip().partition("\n")
    if body and len(title) <= _LONGEST_TITLE:
        return {"title": title.rstrip(), "body": body}
    return {"title": None, "body": text.strip()}


def article_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    if options.format and is_labelled(text.opening.lstrip()):
        yield from labelled_records(text, options)
    elif whole := text.whole().strip():
        yield 1, titled(whole)


def _detail_in(line: str) -> tuple[str, str] | None:
    """The role and the value of a line that is only a link or a date."""
    found = _DETAIL.fullmatch(line)
    return (str(found.lastgroup), found[found.lastindex or 0]) if found else None


def line_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """A link or a date on a line of its own joins the text on the side that the first shows."""
    first_row, fields = 0, dict[str, str]()
    opener = ""
    for row, line in enumerate(map(str.strip, text.lines()), 1):
        if not line:
            continue
        role, value = _detail_in(line) or ("body", line)
        opener = opener or role
        if role in fields or (role == opener and fields):
            yield first_row, fields
            fields = {}
        first_row = first_row if fields else row
        fields[role] = value
    if fields:
        yield first_row, fields


def block_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    if text.opening.lstrip().startswith(("#", "---")) and len(_HEADING.findall(text.opening)) > 1:
        return markdown_records(text, options)
    blocks = filter(str.strip, _blocks(text.lines(), _parting_of(text.opening.lstrip())))
    return enumerate(map(_block_fields, blocks), 1)


def _block_fields(block: str) -> Fields:
    """A link or a date above the title is the article's."""
    details = {}
    first, _, rest = block.strip().partition("\n")
    while rest and (detail := _detail_in(first)):
        role, value = detail
        details[role], block = value, rest
        first, _, rest = block.strip().partition("\n")
    return _dated(titled(block)) | details


def check_is_one_article(opening: str) -> None:
    """Refuse a list, a series of titled blocks, or a great length."""
    lines = list(filter(str.strip, opening.split("\n")))
    titles = [line for line in lines if "。" not in line]
    is_long, is_titled = len(opening) > _GREAT_LENGTH, _is_title(lines[0])
    is_list = len(titles) > 0.9 * len(lines) and _are_most(_HEADLINE.match, lines, 5)
    is_list |= not is_titled and _are_most(_ARTICLE_LINE.match, lines, 5)
    is_list |= _has_details_in_turn(titles, len(lines))
    if not (is_list or is_long or (is_titled and titles[2:] and _is_series(opening, len(titles)))):
        return
    parting = _parting_of(opening)
    cure = f"blocks starts one at each {parting}"
    if is_list or (parting == _SPACED and not _GAP.search(opening.strip())):
        cure = "lines reads one from each line"
    raise UnreadableFileError(
        f"it may hold many articles: --format {cure}; --format article reads it as one"
    )


def _has_details_in_turn(titles: list[str], lines: int) -> bool:
    """Three or more texts, with about as many lines of links, or of dates."""
    details = Counter(role for role, _ in filter(None, map(_detail_in, titles)))
    texts = lines - details.total()
    return texts >= 3 and max(details.values(), default=0) >= max(3, 0.7 * texts)


def _is_series(opening: str, titles: int) -> bool:
    """Three titled blocks, or eight if they are parted only as an article's sections are."""
    parting = _parting_of(opening)
    blocks = _blocks(opening.splitlines(True), parting)
    if parting not in (_BELOW_ONE, _UNMARKED):
        return _are_most(_is_titled_text, list(blocks), 3)
    candidates = list(blocks) if titles >= 8 else []
    return _are_most(lambda b: _is_titled_text(b) and not _LIKE_PROSE.match(b), candidates, 8)


def _is_titled_text(block: str) -> bool:
    title, _, text = block.strip().partition("\n")
    return _is_title(title) and not _NUMBERED.match(title) and "。" in text


def _are_most(test: Callable[[str], object], parts: list[str], fewest: int) -> bool:
    needed = max(fewest, 0.7 * len(parts))
    return len(parts) >= needed and sum(map(bool, map(test, parts))) >= needed


def _is_title(line: str) -> bool:
    is_short = len(line) <= _LONGEST_TITLE and "。" not in line and "；" not in line
    return is_short and not line.rstrip().endswith(("：", "．", "，"))


def _parting_of(opening: str) -> str:
    """The first article shows it. A title is told by more blank lines above it than below."""
    heading = "".join(takewhile(_is_title, opening.splitlines(True)))
    if _DIVIDER.search(opening):
        return _DIVIDED
    if _BYLINE.search(heading):
        return _DATED
    parts = _GAP.split(opening.strip())
    if not heading or sum(map(_is_titled_text, parts)) > max(1, 0.8 * len(parts)):
        return _SPACED
    spaced = _BELOW_TWO if _GAP.search(heading) else _BELOW_ONE
    return spaced if len(_AT_TITLES[spaced].findall(opening)) > 1 else _UNMARKED


def _blocks(lines: Iterable[str], parting: str) -> Iterator[str]:
    if mark := _BETWEEN.get(parting):
        groups = groupby(lines, lambda line: not mark.match(line))
        yield from ("".join(group) for is_text, group in groups if is_text)
        return
    block, starts_block = "", _AT_TITLES[parting].search if parting in _AT_TITLES else str.strip
    for is_heading, group in groupby(lines, _is_title):
        run = "".join(group)
        if block and is_heading and starts_block(run):
            # What stands above a blank line, such as an editor's name, ends the article before.
            above = _BYLINE.split(run)[0]
            blank = _TWO_BLANKS.search(above) or _ONE_BLANK.search(above)
            cut = blank.start() if blank else 0
            yield block + run[:cut]
            block, run = "", run[cut:]
        block += run
    yield block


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
    markdown = _LINK.sub(lambda link: "" if link[1] else link[2], markdown)
    return _HEADING.sub(lambda heading: heading[2].rstrip(" #"), markdown).replace("**", "").strip()
