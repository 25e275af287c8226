"""Quick measures of a text: how much of it is Chinese, and whether it is prose or garbage."""

import re
from functools import cache
from itertools import filterfalse

_SENTENCE_END = re.compile(r"[。！？]")
_NOT_CHINESE = re.compile(r"<[^<>]*>|[^\u4e00-\u9fff]")
_SHORTEST_SENTENCE, _LONGEST_LABEL = 8, 50  # in Chinese characters
# Found early in nearly all sound text, and seldom made by a wrong decoding.
_SIGN_OF_SENSE = re.compile(r"[，。、的]")
_SIGN_WITHIN, _JUDGED_CHARACTERS = 60, 300
_FEWEST_ODD, _ODD_SHARE = 6, 0.3
# Han, private use, the replacement mark, and Latin-1 that is not part of a Western word.
_MAY_BE_ODD = re.compile(
    r"[\u3400-\u9fff\ue000-\uf8ff\ufffd]|(?<![a-z])(?![°·×])[\x80-\xff](?![a-z])"
)
_LOST = re.compile(r"\?{3,}|(?:\\u[0-9a-f]{4}|\\x[89a-f][0-9a-f]|%[89a-f][0-9a-f]){3,}", re.I)
# GBK that is read as UTF-8, with the errors dropped, leaves letters of every alphabet.
_ALPHABETIC, _MOST_ALPHABETS = re.compile(r"[\u0100-\u07ff]"), 5
_CANTONESE = "佢哋喺嘢啲嘅咁啱嚟冇咗嗰唔睇噉㗎喎嘥攞揾搵乜咩嗮囉啩"
_REPLACED_TWICE = "锟斤拷"  # U+FFFD in UTF-8, read as GBK


def chinese_in(text: str) -> int:
    """About how many Chinese characters there are: each takes two more bytes than a letter."""
    return 0 if text.isascii() else (len(text.encode("utf-8", "replace")) - len(text)) // 2


def is_prose(text: str) -> bool:
    """Chinese sentences, as against a name, a label, a headline or a link."""
    amount = chinese_in(text[:2000])
    return amount > _LONGEST_LABEL or (
        amount >= _SHORTEST_SENTENCE and _SENTENCE_END.search(text) is not None
    )


def only_chinese(text: str) -> str:
    return _NOT_CHINESE.sub("", text)


def are_alike(one: str, other: str) -> bool:
    """Whether either has the other's first words, as one text has with and without markup."""
    one, other = only_chinese(one), only_chinese(other)
    return one[:10] in other or other[:10] in one


def is_garbled(text: str) -> bool:
    """Whether the start is what a wrong encoding makes of Chinese. Other languages are not."""
    if _SIGN_OF_SENSE.search(text, 0, _SIGN_WITHIN) or text.startswith(("http://", "https://")):
        return False
    start = "".join(text[:_JUDGED_CHARACTERS].split())
    suspects = _MAY_BE_ODD.findall(start)
    rare = list(filterfalse(_common_characters().__contains__, suspects))
    # One rare character again and again is a sound or an emoticon.
    odd = len(rare) if len(set(rare)) >= _FEWEST_ODD else rare.count("\ufffd")
    odd += len(_REPLACED_TWICE) * start.count(_REPLACED_TWICE)
    if len(rare) == len(suspects):
        odd += sum(map(len, _LOST.findall(start)))
    letters = _ALPHABETIC.findall(start)
    alphabets = {ord(letter) >> 7 for letter in letters}
    if 2 * len(letters) > len(start) and len(alphabets) > _MOST_ALPHABETS:
        return True
    return odd >= _FEWEST_ODD and odd > _ODD_SHARE * len(start)


@cache
def _common_characters() -> frozenset[str]:
    """The first levels of GB 2312 and Big5, which are some 99.7% of running text."""

    def level(encoding: str, leads: range, trails: list[int]) -> str:
        codes = bytes(byte for lead in leads for trail in trails for byte in (lead, trail))
        return codes.decode(encoding, "ignore")

    high = list(range(0xA1, 0xFF))
    simplified = level("gbk", range(0xB0, 0xD8), high)
    traditional = level("cp950", range(0xA4, 0xC6), [*range(0x40, 0x7F), *high])
    return frozenset(filter(str.isalpha, simplified + traditional + _CANTONESE))
