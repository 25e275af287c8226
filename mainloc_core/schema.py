"""The columns of the output."""

from collections.abc import Sequence

import pyarrow as pa

CHINA_TIME = "Asia/Shanghai"
MENTION = pa.struct(
    [("text", pa.string()), ("field", pa.string()), ("start", pa.int32()), ("end", pa.int32())]
)
_FEATURES = [(name, pa.float64()) for name in ("frequency", "length", "position")]
CANDIDATE = pa.struct(
    [
        ("place", pa.string()),
        ("probability", pa.float64()),
        *_FEATURES,
        ("mentions", pa.list_(MENTION)),
    ]
)
ARTICLE = pa.schema(
    [
        ("id", pa.string()),
        ("title", pa.string()),
        ("published", pa.timestamp("us", CHINA_TIME)),
        ("outlet", pa.string()),
    ]
)
POINT_LEVEL = pa.field("point_level", pa.string())
ANSWER = pa.schema(
    [
        *(
            (name, pa.string())
            for name in ("scope", "province", "city", "county", "code", "city_code", "country")
        ),
        ("locality", pa.string()),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        POINT_LEVEL,
        ("confidence", pa.float64()),
        *_FEATURES,
        ("evidence", pa.string()),
        ("runner_up", pa.string()),
        ("runner_up_confidence", pa.float64()),
        ("also", pa.string()),
        ("former_name", pa.string()),
    ]
)
CANDIDATES = pa.field("candidates", pa.list_(CANDIDATE))
MENTIONS = pa.field(
    "mentions",
    pa.list_(pa.struct([*MENTION, ("place", pa.string()), ("probability", pa.float64())])),
)
SOURCE_FILE, SOURCE_ROW = pa.field("source_file", pa.string()), pa.field("source_row", pa.int64())
STORY, CORRECTED = pa.field("story", pa.string()), pa.field("corrected", pa.bool_())
MODEL = pa.field("model", pa.string())
URL, TOPICS, EXCERPT = (pa.field(name, pa.string()) for name in ("url", "topics", "excerpt"))
ADDED = pa.field("added", pa.timestamp("us", CHINA_TIME))
REJECTED = pa.schema([SOURCE_FILE, SOURCE_ROW, ("reason", pa.string()), ("raw", pa.string())])
KEY = pa.field("__key", pa.uint64())  # a digest of a record's id and text, and never in the output
_PYARROW_OWN = ("__filename", "__fragment_index", "__batch_index", "__last_in_fragment")


def output_schema(
    candidates: bool = False,
    mentions: bool = False,
    kept: Sequence[str] = (),
    excerpts: bool = False,
) -> pa.Schema:
    """A row of the output. In the files, `province` is the folder's name and not a column."""
    fields = [*ARTICLE, *ANSWER, STORY, CORRECTED, SOURCE_FILE, SOURCE_ROW, MODEL]
    fields += [URL, TOPICS, ADDED]
    if excerpts:
        fields.append(EXCERPT)
    if candidates:
        fields.append(CANDIDATES)
    if mentions:
        fields.append(MENTIONS)
    return pa.schema([*fields, *(pa.field(name, pa.string()) for name in kept)])


_TAKEN = {*output_schema(True, True, excerpts=True).names, KEY.name, *_PYARROW_OWN}


def kept_names(columns: Sequence[str]) -> list[str]:
    """The output's names for kept columns. One that is taken gets `input_` before it."""
    names: list[str] = []
    for name in columns:
        while name.lower() in _TAKEN or name in names:
            name = f"input_{name}"
        names.append(name)
    return names
