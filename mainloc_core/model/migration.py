"""Bring a model folder of an earlier format up to date, in memory. Its files stay as they are."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

Weights = dict[str, "Tensor"]
_FORMAT_1_FEATURES = {
    "article": """has_no_title body_length mention_count nation_words_in_heading
        central_words_in_heading ministry_words_in_heading diplomacy_words_in_heading
        china_words_in_heading province_words_in_heading city_words_in_heading
        county_words_in_heading village_words_in_heading scene_words_in_heading
        event_words_in_heading world_words_in_heading nation_words_in_body
        central_words_in_body ministry_words_in_body diplomacy_words_in_body
        china_words_in_body province_words_in_body city_words_in_body county_words_in_body
        village_words_in_body scene_words_in_body event_words_in_body world_words_in_body""",
    "mention": """in_heading progress part_length body_offset opens_part is_first_mention
        mentions_before distance_to_end overlaps_previous touches_previous
        one_after_previous gap_before overlaps_next touches_next one_before_next gap_after
        is_short name_length repeats is_first_of_name trust articles_with_name
        other_readings""",
    "reading": """support_in_place support_in_parent support_in_grandparent any_support_in_place
        any_support_in_parent any_support_in_grandparent popularity_of_place
        popularity_of_parent popularity_of_grandparent follows_ancestor leads_descendant""",
    "candidate": "frequency length position links children",
}
_FORMAT_1_RANKER = {
    "features": {row: names.split() for row, names in _FORMAT_1_FEATURES.items()},
    "width": 48,
    "votes": 16,
    "pair_buckets": 1 << 17,
    "glues_titles": False,
    "reads_per_name": 1000,
    "sees_neighbours": True,
}
_NEVER = -30.0  # as log odds


def migrated_meta(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] == 1 and stored.get("method") == "places":
        return {**stored, "ranker": _FORMAT_1_RANKER}  # it had one shape, and did not write it down
    if stored["format_version"] != 2 or not stored.get("ranker"):
        return stored
    ranker, tagger = dict(stored["ranker"]), dict(stored["tagger"])
    if ranker.pop("reader_size", 0):
        tagger["projection_size"], ranker["has_reader"] = ranker["width"], True
        # Unless it has its own copy, the tagger that it learned with is no longer shipped.
        ranker["sees_tagger"] = stored["cascade"]["quick"] != "default"
    return {**stored, "ranker": ranker, "tagger": tagger}


def migrate_weights(tagger: Weights, ranker: Weights, version: int, sees_tagger: bool) -> None:
    if version == 1:  # it had no score for further subjects, so it gets one that finds none
        weight, bias = ranker["score.weight"].repeat(2, 1), ranker["score.bias"].repeat(2)
        weight[1], bias[1] = 0, _NEVER
        ranker |= {"score.weight": weight, "score.bias": bias}
    if version == 2:  # the ranker held the reader's projection
        for name in [name for name in ranker if name.startswith("close_")]:
            tagger[name.replace("close_", "projection.")] = ranker.pop(name)
        if not sees_tagger:
            ranker["mention.bias"] += ranker.pop("states.bias")
            del ranker["states.weight"]
