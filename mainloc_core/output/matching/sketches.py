"""Small sketches of texts, by which a reprint is told from another story.

A text is cut into clauses at its punctuation, without credits such as 新华社北京3日电. A reprint
adds clauses or lacks some. Another day's bulletin has a different one in the same place.

The index stores sketches, so any change to what `sketch` gives is a change of the folder's format.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mainloc_core.arrays import Flags, Ints, offsets_of
from mainloc_core.text.folding import CODE_COUNT, fold_codes

Sketches = NDArray[np.void]

_CLAUSES, _SENTENCE_BITS = 24, 128
SKETCH = np.dtype(
    [
        ("digest", "<u8"),  # of all the clauses that were read
        ("hashes", "<u4", _CLAUSES),  # of the first that are telling
        ("lengths", "u1", _CLAUSES),  # 0 where there is none
        ("initials", "u1", _CLAUSES),  # the low byte of each one's first letter
        ("has_figures", "?", _CLAUSES),
        ("is_finished", "?", _CLAUSES),  # by a comma or a full stop, so it was not cut short
        ("goes_on", "?"),  # beyond these clauses
        ("far_sentences", "<u8", _SENTENCE_BITS // 64),  # a bit for how each one ends
    ]
)

# In characters.
_READ, _FAR_FROM, _FAR_TO, _SHORTEST_WITH_FAR = 360, 800, 5000, 1100
_SHORT_TEXT, _BRIEF_TEXT, _LONGEST_BYLINE, _LONGEST_FOOTER = 30, 200, 30, 50
_SHORTEST_CLAUSE, _LONG_CLAUSE, _LONGEST_CREDIT = 4, 8, 20
_LEADING_CLAUSES, _OWN_FAR_SENTENCES, _EDITED_SHARE = 3, 5, 0.11

_LETTERS = ("09", "az", "\u0370\u1fff", "\u3041\u30fa", "\u3400\u9fff", "\uac00\ud7a3")  # as ranges
_FINISHES = ",。!?;:"
_OTHER_STOPS = "\n#()[]【】〔〕|丨/\ue40c"  # the last is one crawl's line break
_CREDIT_ENDS = ("日电", "社电", "专电", "报道", "消息", "报讯", "网讯", "日讯", "闻讯")
_CREDIT_STARTS = (
    *("记者", "本报", "本台", "来源", "作者", "编辑", "责任", "责编", "通讯", "实习"),
    *("原标", "原题", "导读", "摘要"),
)
_SMALL_PRINT = re.compile(  # what a crawler stores when it misses the article
    "免[责責][声聲]明|版[权權][声聲]明|版[权權]所有|[仅僅]代表作者|不代表本[站网網]|信息存储空间"
    "|[浏瀏][览覽]器不支[持援]|[页頁]面不存在|内容已被.{,4}删除|[启啟]用 ?JavaScript"
)
_LETTER, _STOP = 1, 2


def sketch(titles: Sequence[str], bodies: Sequence[str]) -> Sketches:
    texts = list(map(_telling_text, titles, bodies))
    every, sizes = _clauses(texts), np.fromiter(map(len, texts), int)
    telling = np.flatnonzero(every.is_telling)
    clauses = _Clauses._make(column.take(telling) for column in every)
    offsets = offsets_of(sizes + 1)
    bounds = np.searchsorted(clauses.stops, offsets)
    slots = bounds[:-1, None] + np.arange(_CLAUSES)
    slots[slots >= bounds[1:, None]] = -1
    sketches = np.zeros(len(texts), SKETCH)
    for name in ("hashes", "lengths", "initials", "has_figures", "is_finished"):
        values = getattr(clauses, name)
        sketches[name] = np.append(values, values.dtype.type(0))[slots]
    sketches["digest"] = _hashes(every.hashes, np.searchsorted(every.stops, offsets))
    sketches["goes_on"] = (np.diff(bounds) > _CLAUSES) | (sizes >= _READ)
    sketches["far_sentences"] = _far_sentences(bodies)
    return sketches


def story_keys(sketches: Sketches) -> NDArray[np.uint32]:
    """(texts, 4) numbers, of which two reprints nearly always share one. 0 is no key.

    Two long clauses from the start outlast a cut, and the lowest hash outlasts a preface. The
    digest lets equal texts meet, however many others have their clauses.
    """
    hashes, is_long = sketches["hashes"], sketches["lengths"] >= _LONG_CLAUSE
    rank = is_long.cumsum(axis=1) * is_long
    first, second = ((hashes * (rank == n)).max(axis=1) for n in (1, 2))
    is_later = (rank > 2) & (rank <= 8)
    lowest = np.where(is_later, hashes, 2**32 - 1).min(axis=1) * is_later.any(axis=1)
    return np.column_stack([sketches["digest"].astype(np.uint32), first, second, lowest])


def _telling_text(title: str, body: str) -> str:
    """A reprint may have any headline, so that counts only where the body says too little."""
    if len(body) < _SHORT_TEXT:
        return f"{title[:_READ]},{body}。"
    is_small_print = len(body) <= _BRIEF_TEXT and _SMALL_PRINT.search(body, 0, _SHORT_TEXT)
    return title[:_READ] if title and is_small_print else body[:_READ]


class _Clauses(NamedTuple):
    stops: Ints  # where each one ends, in the joined texts
    hashes: Ints
    lengths: Ints
    initials: Ints
    has_figures: Flags
    is_finished: Flags
    is_telling: Flags  # not a credit, or a scrap such as a page's number outside any sentence


def _clauses(texts: list[str]) -> _Clauses:
    folded, roles = _alphabet()
    codes = folded.take(_code_points(texts), mode="clip")
    role = roles.take(codes)
    is_letter, is_stop = role == _LETTER, role == _STOP
    suspects = np.flatnonzero(_is_one_of("".join(end[1] for end in _CREDIT_ENDS)).take(codes))
    credit_ends = suspects[_spells(_CREDIT_ENDS, codes, suspects - 1)]
    is_stop[credit_ends] = True

    stops, letters = np.flatnonzero(is_stop), np.append(codes.compress(is_letter), np.uint16(0))
    bounds = np.append(0, is_letter.cumsum(dtype=np.int32)[stops])
    lengths, signs = np.diff(bounds), codes[stops]
    digits, has_figures = np.flatnonzero(letters[:-1] <= ord("9")), np.zeros(len(stops), bool)
    has_figures[np.searchsorted(bounds, digits, "right") - 1] = True
    is_finished = _is_one_of(_FINISHES)[signs]

    is_credit = _spells(_CREDIT_STARTS, letters, bounds[:-1]) & (lengths >= 2)
    is_label = is_credit & (signs == ord(":")) & (lengths <= _SHORTEST_CLAUSE)
    is_credit[1:] |= is_label[:-1]  # the name after 来源：
    is_credit |= is_letter[stops]
    is_telling = (lengths >= _SHORTEST_CLAUSE) | (is_finished & (lengths > 0))
    is_telling &= ~(is_credit & (lengths <= _LONGEST_CREDIT))
    marks = _hashes(letters[:-1], bounds), lengths.clip(max=255), letters[bounds[:-1]]
    return _Clauses(stops, *marks, has_figures, is_finished, is_telling)


def _far_sentences(bodies: Sequence[str]) -> Ints:
    texts = [body[_FAR_FROM:_FAR_TO] if len(body) >= _SHORTEST_WITH_FAR else "" for body in bodies]
    points = _code_points(texts)
    ends = np.flatnonzero(points == ord("。"))
    offsets = offsets_of(np.fromiter(map(len, texts), int) + 1)
    owners = np.searchsorted(offsets, ends, "right") - 1
    last_three = np.maximum(ends[:, None] - (3, 2, 1), offsets[owners, None]).ravel()
    codes = _alphabet()[0].take(points[last_three], mode="clip")
    bits = np.zeros((len(bodies), _SENTENCE_BITS), dtype=bool)
    bits[owners, _hashes(codes, np.arange(len(ends) + 1) * 3) % _SENTENCE_BITS] = True
    return np.packbits(bits, axis=1).view("<u8")


def _hashes(values: Ints, bounds: Ints) -> Ints:
    """Of the values between each bound and the next: a multilinear hash, so their order counts."""
    starts, counts = bounds[:-1], np.diff(bounds)
    positions = np.arange(len(values))
    positions -= np.repeat(starts, counts)
    sums = np.zeros(len(values) + 1, np.uint64)
    np.multiply(_multipliers().take(positions), values, out=sums[1:])
    sums.cumsum(out=sums)
    return mixed(np.diff(sums[bounds]))


def mixed(numbers: Ints) -> Ints:
    """SplitMix64's hash, which unlike numpy's generators is the same in every release."""
    hashes: Ints = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ hashes >> 27) * np.uint64(0x94D049BB133111EB)
    hashes ^= hashes >> 31
    return hashes


def _code_points(texts: list[str]) -> NDArray[np.int32]:
    return np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), "<i4")


def _spells(words: tuple[str, ...], codes: NDArray[np.uint16], positions: Ints) -> Flags:
    """Whether one of these words of two characters starts at each position."""
    firsts, seconds = (codes.take(positions + step, mode="clip") for step in (0, 1))
    is_spelled = _is_one_of("".join(word[0] for word in words)).take(firsts)
    suspects = np.flatnonzero(is_spelled)
    letters = np.array([list(map(ord, word)) for word in words])
    is_word = (firsts[suspects] == letters[:, :1]) & (seconds[suspects] == letters[:, 1:])
    is_spelled[suspects] = is_word.any(axis=0)
    return is_spelled


@cache
def _alphabet() -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
    """Each character's folded code, and each folded code's role."""
    every = np.arange(CODE_COUNT, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    folded, roles = fold_codes(every), np.zeros(CODE_COUNT, np.uint8)
    folded[ord("\n")] = ord("\n")
    for letters in _LETTERS:
        roles[ord(letters[0]) : ord(letters[1]) + 1] = _LETTER
    roles[_is_one_of(_FINISHES + _OTHER_STOPS)] = _STOP
    return folded, roles


@cache
def _is_one_of(characters: str) -> Flags:
    return np.isin(np.arange(CODE_COUNT), list(map(ord, characters)))


@cache
def _multipliers() -> Ints:
    return mixed(np.arange(_READ + _SHORT_TEXT + 3)) | np.uint64(1)


class _Side:
    """One text of each pair. Sizes are in characters."""

    def __init__(self, sketches: Sketches, is_shared: Flags) -> None:
        lengths = sketches["lengths"].astype(np.int16)
        self.is_own = ~is_shared & (lengths > 0)
        self.size, self.shared = lengths.sum(axis=1), (lengths * is_shared).sum(axis=1)
        shared_so_far = is_shared.cumsum(axis=1)
        self.in_tail = shared_so_far == shared_so_far[:, -1:]
        self.added = (lengths * (self.is_own & ~self.in_tail)).sum(axis=1)
        self.tail = self.size - self.shared - self.added
        # A tail that opens with an unfinished clause is a text cut short, and perhaps a footer.
        first = np.arange(len(lengths)), (self.is_own & self.in_tail).argmax(axis=1)
        self.is_cut = ~sketches["is_finished"][first]
        self.tail_initial = sketches["initials"][first]
        self.size -= self.tail * self.is_cut


def are_reprints(ours: Sketches, theirs: Sketches) -> Flags:
    """For each pair, whether they differ only in headline, credits, footer or where they end."""
    far, other_far = ours["far_sentences"], theirs["far_sentences"]
    own_far = np.bitwise_count([far & ~other_far, other_far & ~far]).sum(axis=2).min(axis=0)
    is_alike = (ours["digest"] == theirs["digest"]) & (ours["lengths"][:, 0] > 0)
    if len(unsure := np.flatnonzero(~is_alike)):
        is_alike[unsure] = _share_their_clauses(ours.take(unsure), theirs.take(unsure))
    return is_alike & (own_far < _OWN_FAR_SENTENCES)


def _share_their_clauses(ours: Sketches, theirs: Sketches) -> Flags:
    same = ours["hashes"][:, :, None] == theirs["hashes"][:, None, :]  # (pairs, ours, theirs)
    same &= theirs["lengths"][:, None, :] > 0
    one, other = _Side(ours, same.any(axis=2)), _Side(theirs, same.any(axis=1))
    shared = np.minimum(one.shared, other.shared)
    smaller, larger = np.minimum(one.size, other.size), np.maximum(one.size, other.size)
    leeway = _EDITED_SHARE * shared
    # Where both go on, one has a footer: at most a short one, unless it follows a clause cut short.
    footer = np.minimum(shared * 0.6 - 10, _LONGEST_FOOTER) * ~(ours["goes_on"] & theirs["goes_on"])
    footer[(one.is_cut | other.is_cut) & (one.tail_initial == other.tail_initial)] = _LONGEST_FOOTER
    return (
        (shared >= np.maximum(0.6 * smaller, 0.3 * larger).clip(_SHORT_TEXT))
        & (np.minimum(one.added, other.added) <= leeway)
        & (np.maximum(one.added, other.added) <= _LONGEST_BYLINE + leeway)
        & (np.minimum(one.tail, other.tail) <= footer + leeway)
        & ~_vary_a_clause(ours, theirs, same, one, other)
    )


def _vary_a_clause(
    ours: Sketches, theirs: Sketches, same: Flags, one: _Side, other: _Side
) -> Flags:
    """Whether they fill one slot of a template differently. A long text may just be edited."""
    # Two clauses stand in the same place if they come first, or beside a clause that both have.
    aligned = np.zeros_like(same)
    aligned[:, 0, 0] = True
    aligned[:, 1:, 1:] |= same[:, :-1, :-1]
    aligned[:, :-1, :-1] |= same[:, 1:, 1:]
    aligned &= one.is_own[:, :, None] & other.is_own[:, None]
    pairs, our_slots, their_slots = np.nonzero(aligned)

    def both(name: str) -> Ints:
        return np.array([ours[name][pairs, our_slots], theirs[name][pairs, their_slots]], int)

    is_like = (np.ptp(both("lengths"), axis=0) <= 3) & both("is_finished").all(axis=0)
    is_brief = np.minimum(one.size, other.size)[pairs] <= _BRIEF_TEXT
    is_leading = np.maximum(our_slots, their_slots) < _LEADING_CLAUSES
    # Past the last shared clause, two endings of unlike lengths are footers.
    is_footer = one.in_tail[pairs, our_slots] & (np.abs(one.tail - other.tail)[pairs] > 6)
    matters = (is_brief | is_leading) & ~is_footer | both("has_figures").all(axis=0)
    return np.bincount(pairs[is_like & matters], minlength=len(same)) > 0
