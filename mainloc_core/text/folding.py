"""Fold text to one spelling, character for character, so that offsets hold in the original."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mainloc_core.arrays import Ints, offsets_of

SIMPLIFIED_TABLE = Path(__file__).parent / "simplified.tsv"
CODE_COUNT = 0x10000
BOUNDARY = "\n"
_UNKNOWN = 0xFFFD
FULL_WIDTH_SHIFT = 0xFEE0
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
# Text from PDFs has radicals in place of the characters that look the same. Unicode maps the
# Kangxi radicals and the compatibility ideographs, but not the simplified radicals.
_LOOKALIKE_CODES = (*range(0x2E80, 0x2FD6), *range(0xF900, 0xFB00))
_RADICALS = "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻲⻳⻑⻒⺎⺓⻗"
_AS_CHARACTERS = "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齐齿齿龙龙龟龟长长兀幺雨"

Codes = NDArray[np.uint16]


@cache
def _folding_table() -> Codes:
    table = np.arange(CODE_COUNT, dtype=np.uint16)
    table[0xFF01:0xFF5F] -= FULL_WIDTH_SHIFT
    table[(table >= ord("A")) & (table <= ord("Z"))] += ord("a") - ord("A")
    table[0xD800:0xE000] = table[-1] = _UNKNOWN
    table[[code for code in range(0x3001) if chr(code).isspace()]] = ord(" ")
    table[list(map(ord, _INVISIBLE))] = ord(" ")
    for line in SIMPLIFIED_TABLE.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            table[ord(line[0])] = ord(line[2])
    for code in _LOOKALIKE_CODES:
        if (usual_code := ord(unicodedata.normalize("NFKC", chr(code)))) < CODE_COUNT:
            table[code] = table[usual_code]
    variants = "「」『』•‧・" + _RADICALS
    for variant, usual in zip(variants, "“”‘’···" + _AS_CHARACTERS, strict=True):
        table[ord(variant)] = ord(usual)
    return table


def fold_codes(text: str) -> Codes:
    """One code per character: Simplified, half-width, lower case, any white space a space."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.int32)
    return _folding_table().take(points, mode="clip")


def spell(codes: Codes) -> str:
    """The text that folded codes stand for."""
    return str(codes.data, "utf-16-le")


def fold(text: str) -> str:
    """The folded spelling of a text. It has the same length."""
    return spell(fold_codes(text))


def printable(text: str) -> str:
    """With lone surrogates, which stand for bytes that were not text, as backslash escapes."""
    return text.encode("utf-8", "backslashreplace").decode()


def pair_numbers(firsts: Codes, seconds: Codes, buckets: int) -> Ints:
    """A hash of each pair of characters. `buckets` is a power of two."""
    return (firsts.astype(np.int32) * 20_011 + seconds) & (buckets - 1)


@dataclass(frozen=True)
class JoinedText:
    """Many texts folded and laid end to end, each followed by a boundary.

    Folding turns the texts' own line breaks into spaces, so no name can cross a boundary.
    """

    original: str
    codes: Codes
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "JoinedText":
        lengths = np.fromiter(map(len, texts), dtype=np.int64, count=len(texts))
        starts = offsets_of(lengths + 1)[:-1]
        original = BOUNDARY.join([*texts, ""])
        codes = fold_codes(original)
        codes[starts + lengths] = ord(BOUNDARY)
        return cls(original, codes, starts, starts + lengths)

    def part_at(self, positions: Ints) -> Ints:
        """Which of the texts each position lies in."""
        return np.searchsorted(self.starts, positions, side="right") - 1
