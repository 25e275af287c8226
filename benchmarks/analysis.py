"""Time `count`, `export` and `report` on a folder of invented rows: python -m benchmarks.analysis

The folder is kept if --folder names it, so that a second run need not make it again.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.folders import write_folder
from mainloc_core import schema
from mainloc_core.analysis.writers import MOST_XLSX_ROWS
from mainloc_core.gazetteer.places import NOWHERE, load_places
from mainloc_core.output.output import open_output

COMMANDS = (
    "count --by province",
    "count --by city month --output panel.dta",
    "count --by city month --match 污染|雾霾 --boundaries 2015 --all-places --output panel.dta",
    "count --by county year --boundaries published --output panel.csv",
    "count --by city day --output panel.csv",
    "export --within 福建 --since 2024-12-31 --output day.xlsx",
    "export --sample 200 --output sample.xlsx",
    "export --match 污染 --since 2024 --output map.geojson",
    "report --output all.html",
    "report --within 福建 --since 2024-12-31 --lang zh --output morning.html",
)
REFUSED = ("export --output too-many.xlsx",)
WHOLE_FOLDER = ("export --output all.csv", "export --output all.dta")
# A fresh small parent, because a child's peak memory starts from its parent's.
_MEASURED = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
said = done.stderr if done.returncode else done.stdout if "Wrote" in done.stdout else "printed"
seconds = used.ru_utime + used.ru_stime
print(f"{seconds:5.1f} s of CPU, {used.ru_maxrss / 1024:4.0f} MB:", said[:60])
"""
_TOPICS = ("河道污染整治见效", "雾霾橙色预警发布", *(f"第{n}届丰收节开幕" for n in range(1, 39)))
_FIRST_SECOND, _TEN_YEARS = 1_420_041_600, 3653 * 86_400  # from 2015 in China
_NOWHERE_SHARE, _ALSO_SHARE, _STORIES_A_ROW, _ROWS_AT_ONCE = 0.3, 0.03, 0.8, 250_000


def invented_partitions(count: int) -> Iterator[tuple[str, pa.Table]]:
    """Every place alike, over ten years in no order, which is the hardest case for --since."""
    places, random = load_places(), np.random.default_rng(0)
    chances = np.full(len(places), (1 - _NOWHERE_SHARE) / (len(places) - 1))
    chances[NOWHERE] = _NOWHERE_SHARE
    drawn, done = random.multinomial(count, chances), 0
    for top in np.unique(places.top).tolist():
        inside = np.flatnonzero(places.top == top)
        numbers = random.permutation(np.repeat(inside, drawn[inside]))
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            some = numbers[start : start + _ROWS_AT_ONCE]
            yield places[top].name, _invented_rows(some, done, random)
            done += len(some)


def _invented_rows(numbers: np.ndarray, first: int, random: np.random.Generator) -> pa.Table:
    table, size = load_places().table, len(numbers)
    rows, serials = table.take(numbers), pa.array(np.arange(first, first + size))
    others = random.integers(2, len(table), size)
    stories = first + random.integers(0, _STORIES_A_ROW * size + 1, size)
    seconds = _FIRST_SECOND + random.integers(0, _TEN_YEARS, size)
    topics = pa.array(_TOPICS).take(random.integers(0, len(_TOPICS), size))
    written = serials.cast(pa.string())
    columns = {
        "id": pc.binary_join_element_wise("news", written, "-"),
        "title": pc.binary_join_element_wise(rows["path"], topics, written, " "),
        "published": pa.array(seconds * 10**6, schema.ARTICLE.field("published").type),
        "confidence": random.random(size).round(4),
        "evidence": rows["city"],
        "runner_up": table["path"].take(others),
        "also": table["path"].take(pa.array(others, mask=random.random(size) > _ALSO_SHARE)),
        "story": pc.utf8_lpad(pa.array(stories).cast(pa.string()), 16, "a"),
        "corrected": np.zeros(size, bool),
        "source_file": pa.repeat("/news/archive.jsonl", size),
        "source_row": serials,
        "model": pa.repeat("default@00000000", size),
    }
    return pa.table({**dict(zip(rows.column_names, rows.columns, strict=True)), **columns})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--whole", action="store_true", help="also export every row (4 GB each)")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (flags.folder or Path(scratch, "out")).resolve()
        if not folder.exists():
            write_folder(folder, invented_partitions(flags.rows))
        refused = REFUSED if open_output(folder).row_count > MOST_XLSX_ROWS else ()
        for command in (*COMMANDS, *refused, *(WHOLE_FOLDER if flags.whole else ())):
            name, *arguments = command.split()
            if "--output" in arguments:
                arguments[-1] = str(Path(scratch, arguments[-1]))
            program = [sys.executable, "-m", f"pipelines.{name}", str(folder), *arguments]
            began = time.perf_counter()
            measured = subprocess.check_output(
                [sys.executable, "-c", _MEASURED, *program], text=True
            )
            print(
                f"{command}\n  {time.perf_counter() - began:5.1f} s, {measured.strip()}", flush=True
            )
            if "--output" in arguments:
                Path(arguments[-1]).unlink(missing_ok=True)


if __name__ == "__main__":
    main()
