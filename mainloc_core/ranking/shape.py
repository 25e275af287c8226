"""What a place ranker is made of. A model folder saves it, so old weights keep their meaning."""

import msgspec

from mainloc_core.tagging.config import Size


class FeatureNames(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The columns that the network is given, in order. features.py defines each."""

    article: tuple[str, ...]
    mention: tuple[str, ...]
    reading: tuple[str, ...]
    candidate: tuple[str, ...]


class RankerShape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    features: FeatureNames
    width: Size = 48
    votes: Size = 16
    pair_buckets: Size = 1 << 17  # a power of two
    glues_titles: bool = True  # a title is read as the opening of its body
    reads_per_name: Size = 2  # in one article; the last one read stands for the rest
    sees_neighbours: bool = False  # the tagger's vectors of the characters round each mention
    sees_tagger: bool = True  # the small tagger's states at each mention
    has_reader: bool = False

    @property
    def weighs_outlets(self) -> bool:
        return "is_home" in self.features.candidate
