"""However a file is cut, and wherever it ends tonight, its records are read exactly."""

import csv
import gzip
import io
import json
from datetime import datetime
from unittest import mock

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.portions import Portion
from tests.mainloc_core.archive.reading import cut, read, read_portions, stories, story, zipped
from tests.support import json_lines

# These tests also run without the project's conftest.py, which needs PyTorch.
SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
TEXTS = st.lists(
    st.sampled_from([*'厦门😀a,;"\\\n\t\u2028{]', "\n\n", '",', "\n甲,乙,丙\n"]), max_size=12
)
BODIES = st.lists(TEXTS.map(lambda parts: f"甲{''.join(parts)}\n乙"), min_size=1, max_size=30)


def as_csv(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([records[0], *(each.values() for each in records)])
    return text.getvalue().encode()


WRITERS = {
    "a.jsonl": lambda records: json_lines(records).encode(),
    "crlf.jsonl": lambda records: json_lines(records).replace("\n", "\r\n\r\n").strip().encode(),
    "a.jsonl.gz": lambda records: gzip.compress(json_lines(records).encode()),
    "a.zip": lambda records: zipped({"a.jsonl": "".join(json.dumps(r) + "\n" for r in records)}),
    "a.json": lambda records: json.dumps(records).encode(),
    "a.csv": as_csv,
    "quoted.csv": lambda records: as_csv(records, quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(SEEDED)
@given(bodies=BODIES, size=st.integers(1, 200), chunk=st.integers(100, 900))
def test_no_record_is_lost_or_doubled_at_any_boundary(tmp_path, name, bodies, size, chunk):
    records = [{"id": str(n), "body": body, "desk": "要闻"} for n, body in enumerate(bodies)]
    (tmp_path / name).write_bytes(WRITERS[name](records))
    file, flags = look_at(str(tmp_path / name)), {"keep_columns": ("desk",), "encoding": "utf-8"}
    with (
        mock.patch("mainloc_core.archive.content.CHUNK", chunk),
        mock.patch("mainloc_core.archive.portions.OPENING_BYTES", 20),
        mock.patch("mainloc_core.archive.decoding._SMALL_FILE", 0),
        mock.patch("mainloc_core.archive.entries.SAMPLE_RECORDS", 1),
    ):
        tally, portions = cut(file, tmp_path / "spools", size, **flags)
        parts, whole = read_portions(portions, **flags), read_portions([Portion(file)], **flags)
    assert whole.bodies == parts.bodies == bodies
    assert (parts.rows, tally.survey) == (whole.rows, whole.tally.survey)


def test_large_json_lines_are_cut_where_they_lie(tmp_path):
    (tmp_path / "a.jsonl").write_text(json_lines(stories(3000)), "gbk")
    _, portions = cut(look_at(str(tmp_path / "a.jsonl")), tmp_path / "spools", 40_000)
    assert len(portions) > 5
    assert not (tmp_path / "spools").exists()
    assert read_portions(portions).rows == read(tmp_path / "a.jsonl").rows


def test_a_large_csv_is_cut_where_it_lies(tmp_path):
    records = [{**each, "body": f'{each["body"]}\n1,"二",3\n完'} for each in stories(3000)]
    (tmp_path / "a.csv").write_bytes(b"News of August\n" + as_csv(records))
    _, portions = cut(look_at(str(tmp_path / "a.csv")), tmp_path / "spools", 40_000)
    assert len(portions) > 5
    assert not (tmp_path / "spools").exists()
    assert read_portions(portions).rows == read(tmp_path / "a.csv").rows


def test_a_later_header_in_a_large_csv_is_followed_or_refused(tmp_path):
    wider = [{"date": "2024-08-01", **each} for each in stories(2000)]
    reordered = [dict(reversed(each.items())) for each in stories(2000)]
    readings = []
    for later in (wider, reordered):
        (tmp_path / "a.csv").write_bytes(as_csv(stories(2000)) + as_csv(later))
        readings.append(read_portions(cut(look_at(str(tmp_path / "a.csv")), tmp_path, 40_000)[1]))
    assert readings[0].bodies == list(map(story, range(2000))) * 2
    assert "another header" in readings[1].tally.error


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.parquet"])
def test_a_spool_holds_only_the_columns_asked_for(tmp_path, name):
    frame = pd.DataFrame(stories(400)).assign(phone="555-0100", desk=7.0, date=datetime(2024, 8, 1))
    frame.loc[300, "body"] = frame.loc[300, "title"] = None
    if name == "a.parquet":
        frame.to_parquet(tmp_path / name)
    else:
        frame.to_json(tmp_path / name, orient="records", lines=True)
    _, portions = cut(look_at(str(tmp_path / name)), tmp_path / "s", 9000, keep_columns=("desk",))
    parts, whole = (
        read_portions(portions, keep_columns=("desk",)),
        read(tmp_path / name, keep_columns=("desk",)),
    )
    assert (parts.rows, len(parts.rows), parts.tally.rejects) == (whole.rows, 399, {"no text": 1})
    assert len(portions) > 3
    assert not any(b"555" in spool.read_bytes() for spool in (tmp_path / "s").iterdir())


RECORDS = [{**each, "body": each["body"] + "\n完。"} for each in stories(4)]


def as_response(number):
    page = f"<html><body><article><p>{story(number)}</p></article></body></html>"
    text = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{page}".encode()
    head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://a.example/{number}\r\n"
    return f"{head}Content-Length: {len(text)}\r\n\r\n".encode() + text + b"\r\n\r\n"


GROWING = {
    "a.jsonl": json_lines(RECORDS).encode(),
    "a.csv": as_csv(RECORDS),
    "a.tsv": as_csv(stories(4), delimiter="\t"),
    "a.dat": "".join(f"<doc><body>{story(n)}</body></doc>\n" for n in range(4)).encode(),
    "a.txt": "".join(f"标题：新馆\n内容：{story(n)}\n" for n in range(4)).encode(),
    "a.json": json.dumps(RECORDS).encode(),
    "a.xml": "".join(
        ["<all>", *(f"<a><body>{story(n)}</body></a>" for n in range(4)), "</all>"]
    ).encode(),
    "a.warc": b"".join(map(as_response, range(4))),
    "a.jsonl.gz": b"".join(gzip.compress(json_lines([each]).encode()) for each in RECORDS),
}


@pytest.mark.parametrize("name", GROWING)
def test_a_growing_file_gives_only_complete_records_wherever_it_was_listed(tmp_path, name):
    if name == "a.warc":
        pytest.importorskip("trafilatura")
    content, path = GROWING[name], tmp_path / name
    whole, counts = read(path, content).rows, set()
    for size in range(len(content) * 3 // 5, len(content)):
        path.write_bytes(content[:size])
        listed = look_at(str(path))
        path.write_bytes(content)
        tonight = read_portions([Portion(listed)])
        assert tonight.is_clean, size
        assert tonight.rows == whole[: len(tonight.rows)]
        counts.add(len(tonight.rows))
    assert {2, 3} <= counts


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_half_written_record_is_reported_and_read_later(tmp_path, name):
    tonight = read(tmp_path / name, GROWING[name][:-9])
    assert (tonight.column("id"), tonight.is_clean) == (["0", "1", "2"], True)
    assert "unfinished" in "".join(tonight.tally.skipped.values())
    known = tonight.tally.survey.content
    (tmp_path / name).write_bytes(GROWING[name])
    _, rest = cut(look_at(str(tmp_path / name)), tmp_path, 1000, known.size * known.can_resume)
    assert read_portions(rest).column("id") == (["3"] if name == "a.jsonl" else list("0123"))
