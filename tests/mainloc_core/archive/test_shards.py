"""However a file is cut, its pieces hold exactly its records."""

import csv
import gzip
import io
import json
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.shards import Piece, cut_file, piece_records
from tests.support import json_lines

OPTIONS = ReadOptions(encoding="utf-8")
BODIES = st.lists(
    st.text('厦门😀a,;"\\\n\t\u2028{]', max_size=30).map(lambda text: f"甲{text}乙"),
    min_size=1,
    max_size=20,
)


def as_csv(records):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "body"), *(record.values() for record in records)])
    return text.getvalue().encode()


WRITERS = {
    "a.jsonl": lambda records: json_lines(records).encode(),
    "crlf.jsonl": lambda records: json_lines(records).replace("\n", "\r\n\r\n").strip().encode(),
    "a.jsonl.gz": lambda records: gzip.compress(json_lines(records).encode()),
    "a.json": lambda records: json.dumps(records).encode(),
    "a.csv": as_csv,
}


def read(pieces):
    batch = ArticleBatch(OPTIONS)
    for piece in pieces:
        for record in piece_records(piece, OPTIONS, lambda _: None):
            batch.add("", record)
    return batch


@given(BODIES, st.sampled_from(list(WRITERS)), st.integers(1, 200), st.integers(1, 100))
def test_no_record_is_lost_or_doubled_at_any_boundary(tmp_path, bodies, name, size, chunk):
    (tmp_path / name).write_bytes(
        WRITERS[name]([{"id": str(n), "body": body} for n, body in enumerate(bodies)])
    )
    file = look_at(str(tmp_path / name))

    def keep(number, copy):
        (tmp_path / str(number)).write_bytes(copy)
        return str(tmp_path / str(number))

    with (
        mock.patch("mainloc_core.archive.content.CHUNK", chunk),
        mock.patch("mainloc_core.archive.json_records.CHUNK", chunk),
    ):
        cut, whole = read(cut_file(file, OPTIONS, size, 0, keep)[1]), read([Piece(file)])
    assert whole.texts.given[1::2] == bodies
    assert cut == whole
