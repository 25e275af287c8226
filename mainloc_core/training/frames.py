"""Invented texts with slots for names, such as {X}花园小区停水, where X is no place and P is."""

import random
from typing import NamedTuple

from mainloc_core.gazetteer.names import COUNTRIES
from mainloc_core.gazetteer.places import ABROAD, NOWHERE, Level
from mainloc_core.training.footers import Footers
from mainloc_core.training.lessons import Lesson
from mainloc_core.training.naming import FOREIGN_PLACES, Naming


class Frame(NamedTuple):
    """P and Q are places, and U the province of P. F and G are countries, and C a city of F.

    X is a name that is not meant as a place, and L a site's licence number. The answers are slots,
    or - for nowhere and A for abroad, with the best first.
    """

    answers: tuple[str, ...]
    text: str

    def filled(self, naming: Naming, footers: Footers, draw: random.Random) -> Lesson:
        places = {slot: naming.any_division(counties=14) for slot in "PQ"}
        while "{U}" in self.text and naming.level[places["P"]] == Level.PROVINCE:
            places["P"] = naming.any_division()
        places["U"] = naming.lineage[places["P"]][-1]
        words = {slot: naming.way_to_say(place, spots=False) for slot, place in places.items()}
        for slot in "FG":
            places[slot] = draw.choice(naming.at_level[Level.COUNTRY])
            words[slot] = naming.name_of(places[slot], COUNTRIES)
        words["C"] = naming.name_of(places["F"], FOREIGN_PLACES)
        words["X"], words["L"] = naming.any_short_name(), footers.licence()
        places |= {"-": NOWHERE, "A": ABROAD}
        answers = {places[slot]: 0.0 for slot in self.answers} | {places[self.answers[0]]: 1.0}
        return Lesson("", self.text.format_map(words), NOWHERE, answers)
