import numpy as np

from mainloc_core.gazetteer.matching import NameFinder
from mainloc_core.ranking.context import Context, word_kinds
from mainloc_core.ranking.mentions import FAR, Mentions
from mainloc_core.text.articles import ArticleText


def context_of(*bodies):
    text = ArticleText.tidied([field for body in bodies for field in ("", body)], True)
    return Context(Mentions(text, NameFinder(["大同"]).find(text.codes)))


def having(bits, kind):
    return np.flatnonzero(bits & word_kinds()[kind]).tolist()


def test_kinds_of_word_are_seen_beside_a_name_and_never_in_the_next_article():
    context = context_of("大同小区", "三年前在大同", "路上的大同电力集团", "去年", "大同")
    assert having(context.next_word, "estate") == [0]
    assert having(context.next_word, "road") == []
    assert having(context.later_words, "firm") == [2]
    assert having(context.last_word, "at") == having(context.earlier_words, "earlier") == [1]


def test_a_longer_word_must_hold_the_whole_name():
    assert context_of("都大同小异", "大同小学", "大同").longer_word.tolist() == [1, 0, 0]


def test_sentences_and_licences_are_counted_within_the_article():
    context = context_of("大同。一。大同晋ICP备1号", "大同。")
    assert context.sentences_before.tolist() == [0, 2, 0]
    assert context.in_unfinished_end.tolist() == [False, True, False]
    assert context.licence_distance.tolist() == [10, 5, FAR]
