"""Say where each article of an archive is about, and write Parquet partitioned by province."""

import argparse
import logging
import os
import shlex
import signal
import sys
from multiprocessing import active_children
from pathlib import Path
from typing import TYPE_CHECKING

from mainloc_core.errors import UsageError
from pipelines import options
from pipelines.command import Exit, Parser, number, run

if TYPE_CHECKING:
    from mainloc_core.archive.discovery import Found
    from mainloc_core.output.run_record import RunRecord
    from mainloc_core.output.settings import PlaceCorrection, Request

log = logging.getLogger(__name__)
SAMPLE, DEMO = Path(__file__).parent / "sample.jsonl", "mainloc-demo"
_FILES_LISTED = 20
_EXPORTED = (".xlsx", ".xls", ".csv", ".tsv", ".dta", ".geojson")
# Every batch takes and frees the same large buffers. With these settings a worker has one heap, and
# reuses it where it would ask the system for fresh pages.
_MEMORY_SETTINGS = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


def build_parser() -> Parser:
    parser = Parser(
        prog="mainloc extract",
        description=__doc__,
        epilog="The folder remembers its model, names, columns and reading flags for later runs. "
        "Any other flag goes to Apache Beam.",
    )
    add = parser.add_argument
    add("--input", nargs="+", action="extend", metavar="PATH", help="files, folders or globs")
    add("--output", metavar="DIR", help=f"with no input either, a sample goes to ./{DEMO}")
    add("--corrections", metavar="FILE", help="a sheet of ids, with the places that are right")
    add(
        "--prune",
        action="store_true",
        help="drop rows whose records have vanished from every file",
    )
    add("--reread", action="store_true", help="read unchanged files again, with these flags")
    add(
        "--forget",
        nargs="+",
        action="extend",
        default=[],
        metavar="FLAG",
        help="clear what the folder remembers, as in --forget aliases keep-columns",
    )
    add("--dry-run", action="store_true", help="say what a run would do")
    add(
        "--max-reject-share",
        type=number(float, 0, 1),
        default=0.1,
        metavar="SHARE",
        help="exit with 1 above this share of rejected records (0.1)",
    )
    add = parser.add_argument_group("more columns").add_argument
    add(
        "--topic",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=REGEX",
        help="look for this in titles and bodies, as in 污染='污染|雾霾'",
    )
    add("--topics", metavar="FILE", help="a NAME=REGEX on each line, or two such columns")
    add("--excerpts", action="store_true", default=None, help="the sentence behind each answer")
    add("--candidates", type=number(int, 0), metavar="N", help="the N best answers")
    add("--mentions", action="store_true", default=None, help="every place name in the text")
    add(
        "--keep-columns",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="these columns of the input",
    )
    options.add_model_flags(parser)
    parser.set_defaults(model=None)  # as the folder remembers it
    options.add_reading_flags(parser)
    add = parser.add_argument_group("running").add_argument
    add("--runner", default="DirectRunner", help="DirectRunner, DaskRunner or another of Beam's")
    add(
        "--workers",
        "--direct_num_workers",
        type=number(int, 0),
        default=0,
        metavar="N",
        help="one for each core unless given",
    )
    add("--config", metavar="NAME", help="flags from runner_configs, or from a TOML file")
    return parser


def main(arguments: list[str]) -> int:
    parser = build_parser()
    flags, beam_flags = parser.parse_known_args(options.with_config(arguments))
    # Imported only now, so that --help is quick.
    from pipelines.run import update_folder
    from pipelines.runners import RunnerChoice, check_beam_flags

    check_beam_flags(beam_flags, parser)
    is_demo = flags.input is None and flags.output is None
    if is_demo:
        log.info(
            "No --input or --output: running the bundled sample of invented articles into ./%s",
            DEMO,
        )
        flags.input, flags.output = [str(SAMPLE)], DEMO
    elif not flags.input or not flags.output:
        raise UsageError("give both --input and --output, or neither for the bundled sample")
    runners = RunnerChoice.of(flags.runner, flags.workers, beam_flags, flags.device)
    request, found = prepare(flags)
    if flags.dry_run:
        return _dry_run(request, found)
    record = update_folder(request, found, runners)
    print(*record.summary_lines(), sep="\n")
    if is_demo:
        print(f"See it on a map: {_command_name()} report {DEMO} --output report.html")
    return _verdict(record, flags.max_reject_share)


def prepare(flags: argparse.Namespace) -> tuple["Request", "Found"]:
    """Check the flags and find the files, before anything is written."""
    from mainloc_core.archive.discovery import find_files
    from mainloc_core.output.folder.layout import OutputFolder
    from mainloc_core.output.folder.ledger import remembered_settings

    request = _request(flags)
    settings = request.settings(remembered_settings(OutputFolder(request.output)))
    return request, find_files(flags.input, any_extension="format" in settings.reading)


def _request(flags: argparse.Namespace) -> "Request":
    from mainloc_core.output.settings import READING_FLAGS, Request
    from mainloc_core.storage import canonical

    output = canonical(flags.output)
    if output.lower().endswith(_EXPORTED) and not Path(output, "_mainloc").exists():
        folder = shlex.quote(flags.output.rpartition(".")[0])
        raise UsageError(
            f"--output is a folder of Parquet files. Give --output {folder}, and then run "
            f"mainloc export {folder} --output {shlex.quote(flags.output)}"
        )
    reading = options.read_options(flags)
    given = _given_settings(flags)
    if reading.keep_columns:
        given["keep_columns"] = reading.keep_columns
    return Request(
        output,
        given,
        {name: value for name in READING_FLAGS if (value := getattr(reading, name))},
        _forgotten([*flags.forget, "topics"] if flags.topics else flags.forget),  # a file has all
        _corrections(flags.corrections) if flags.corrections else [],
        flags.prune,
        flags.reread,
        flags.device,
    )


def _given_settings(flags: argparse.Namespace) -> dict[str, object]:
    from mainloc_core.gazetteer.own_names import OwnNames
    from mainloc_core.model.choice import ModelChoice

    own = OwnNames.read(flags.aliases, flags.outlets, flags.home)
    names = ("aliases", "outlets", "home", "read_below", "candidates", "mentions", "excerpts")
    given = {
        name: getattr(own, name, getattr(flags, name))
        for name in names
        if getattr(flags, name) is not None
    }
    if flags.topic or flags.topics is not None:
        from mainloc_core.topics import read_topics

        given["topics"] = read_topics(flags.topic, flags.topics)
    if flags.model:
        given["model"] = ModelChoice.of(flags.model).location
    return given


def _forgotten(words: list[str]) -> frozenset[str]:
    from mainloc_core.output.settings import FORGETTABLE, flag_of

    names = {name.replace("-", "_") for word in words for name in word.split(",") if name}
    names = {"topics" if name == "topic" else name for name in names}
    if unknown := names.difference(FORGETTABLE):
        raise UsageError(
            f"--forget {flag_of(min(unknown))}: give any of {', '.join(map(flag_of, FORGETTABLE))}"
        )
    return frozenset(names)


def _corrections(path: str) -> list["PlaceCorrection"]:
    from mainloc_core.analysis.corrections import read_corrections
    from mainloc_core.gazetteer.places import load_places
    from mainloc_core.output.settings import PlaceCorrection

    places = load_places()
    return [
        PlaceCorrection(path, row, id_, places[place].label, *signs)  # type: ignore[arg-type]
        for row, id_, place, *signs in read_corrections(path)
    ]


def _dry_run(request: "Request", found: "Found") -> int:
    from mainloc_core.output.folder.ledger import FORMAT_VERSION
    from mainloc_core.output.run_record import RunRecord, describe
    from pipelines.run import preview

    plan, record = preview(request, found), RunRecord.begin(request.output, found)
    record.note_plan(plan)
    record.settings = plan.settings
    reads = list(plan.reads.values())
    megabytes = sum(read.file.size - read.resume_at for read in reads) / 1e6
    print("Dry run: nothing is written", *record.file_lines(), sep="\n")
    if plan.ledger.format_version != FORMAT_VERSION:
        print(f"Would migrate the folder from format {plan.ledger.format_version}")
    print(f"Would read {len(reads):,} of them ({megabytes:,.1f} MB) with {record.model}")
    for read in reads[:_FILES_LISTED]:
        print(f"  {read.file.path}: {describe(read.change, plan)}")
    if request.prune:
        print(f"Would prune up to {plan.prunable_rows:,} rows, and any more that are found gone")
    if older := plan.ledger.rows_not_from(record.model):
        print(f"{older:,} rows come from an older model, and are redone as their files are read")
    return _verdict(record, 1)


def _verdict(record: "RunRecord", max_reject_share: float) -> int:
    for path, cause in list(record.failed_files.items())[:_FILES_LISTED]:
        log.error("error: %s: %s", path, cause)
    if (more := len(record.failed_files) - _FILES_LISTED) > 0:
        log.error(
            "error: %d more files failed; the record in %s/_runs lists them", more, record.output
        )
    too_many = record.rejected_share > max_reject_share
    if too_many:
        share, limit = f"{record.rejected_share:.1%}", max_reject_share
        log.error(
            "error: %s of the records were rejected, over --max-reject-share %s", share, limit
        )
    return Exit.BAD_INPUT if too_many or record.failed_files else Exit.DONE


def _command_name() -> str:
    script = Path(sys.executable).with_name("mainloc")
    return "mainloc" if str(script.parent) in os.get_exec_path() else shlex.quote(str(script))


def _stop_now(number: int, _: object) -> None:
    """A run is safe to kill at any moment, so there is nothing to wait for."""
    for worker in active_children():
        worker.kill()
        worker.join()
    os.write(2, b"\nStopped. The same command will finish the job.\n")
    os._exit(128 + number)


def program(arguments: list[str]) -> int:
    """The command when it has the process to itself."""
    signal.signal(signal.SIGINT, _stop_now)
    signal.signal(signal.SIGTERM, _stop_now)
    for name, value in _MEMORY_SETTINGS.items():
        os.environ.setdefault(name, value)
    return main(arguments)


if __name__ == "__main__":
    sys.exit(run(program))
