"""Output folders whose rows are given, so that a test of counting does not depend on a model."""

from collections import defaultdict

import pandas as pd
import pyarrow as pa

from benchmarks.folders import write_folder
from mainloc_core import schema
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import load_places
from pipelines import cli
from pipelines.command import Exit, run


def row(place, published="2024-03-01", **columns):
    moment = published and pd.Timestamp(published, tz=schema.CHINA_TIME)
    spelled = load_places().table.slice(place_named(place), 1).to_pylist()[0]
    return {**spelled, "published": moment, **columns}


def folder_of(location, rows, kept=(), topics=(), mentions=False, excerpts=False):
    """Each row is its own story, and has its position as its id, unless it says otherwise."""
    by_province = defaultdict(list)
    for n, each in enumerate(rows):
        usual = {"id": f"a{n}", "story": f"s{n}", "confidence": 0.9, "corrected": False}
        source = {"source_file": "/news.jsonl", "source_row": n + 1, "model": "given"}
        by_province[each["province"]].append({**usual, **source, **each})
    fields = schema.output_schema(mentions=mentions, kept=kept, excerpts=excerpts)
    tables = ((name, pa.Table.from_pylist(some, fields)) for name, some in by_province.items())
    write_folder(location, tables, kept, topics, mentions, excerpts)
    return location


def mainloc(capsys, *arguments, code=Exit.DONE):
    """Run a command in this process, and give what it printed and what it logged."""
    assert run(cli.main, list(map(str, arguments))) == code
    return capsys.readouterr()
