"""One run over an output folder: plan → shard → locate → match → write → commit.

This process plans and commits. Each step between is a PTransform that the runner takes through
Beam, and whose tasks leave receipts in the folder's staging. Beam is imported only when there are
such steps, so that a night with nothing new is quick.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from mainloc_core.archive.discovery import Found
from mainloc_core.errors import FolderBusyError
from mainloc_core.output.commit import HeldFolder, checked_ledger, held
from mainloc_core.output.folder.journal import pending_journal
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.ledger import FORMAT_VERSION
from mainloc_core.output.folder.staging import StagedTask, finished_tasks, receipts_of
from mainloc_core.output.formats.conversion import Migration
from mainloc_core.output.manifest import StagedRun
from mainloc_core.output.matching.tasks import MatchReceipt, check_corrections, match_tasks
from mainloc_core.output.planning.outcomes import FileOutcomes
from mainloc_core.output.planning.plan import Plan
from mainloc_core.output.run_record import RunRecord
from mainloc_core.output.settings import Request
from mainloc_core.output.shards import CutReceipt, ShardReceipt
from mainloc_core.output.writing import WriteReceipt, write_tasks
from pipelines.runners import Runner, RunnerChoice
from pipelines.runners.progress import showing_progress

_ROWS_LIKE_A_SHARD = 50_000  # converting so many takes about as long as locating a small shard


def update_folder(request: Request, found: Found, runners: RunnerChoice) -> RunRecord:
    """Bring the folder up to date with the files that were found."""
    record = RunRecord.begin(request.output, found)
    began = datetime.fromisoformat(record.started)
    with held(request.output) as output:
        if output.ledger.format_version != FORMAT_VERSION:
            _migrate(output, request, runners, record)
        record.index_files_rebuilt = output.mend_index()
        plan = Plan.of(request, found.files, output.ledger, runners.workers)
        if plan.reads:
            plan.job.model.fetch()
        if plan.may_change_rows:
            with runners.start(plan.job.model, plan.smallest_shards) as runner:
                cuts = _shard(plan, runner)
                shards = _locate(plan, cuts, runner, record)
                outcomes = FileOutcomes(plan, found, cuts, shards)
                run = outcomes.staged_run(began)
                matches = _match(output.folder, run, runner)
                writes = _write(output.folder, run, matches, runner)
        else:
            shards, matches, writes = [], [], []
            outcomes = FileOutcomes(plan, found, [], [])
            run = outcomes.staged_run(began)
        record.note_reading(outcomes, shards)
        record.note_plan(plan)
        record.note_rows(matches, writes)
        if record.found_news or not run.ledger.last_new:
            run.ledger.last_new = began
        output.commit(run.ledger, writes)
        record.note_folder(output.ledger)
        record.save(output.folder)
    return record


def preview(request: Request, found: Found) -> Plan:
    """What a run would do. Nothing is written."""
    folder = OutputFolder(request.output)
    folder.check_is_ours()
    if pending_journal(folder):
        raise FolderBusyError(f"a commit to {folder.root} is unfinished; the next run completes it")
    ledger = checked_ledger(folder)
    if ledger.format_version != FORMAT_VERSION:
        upgraded = Migration(folder, request).ledger
        ledger = replace(upgraded, format_version=ledger.format_version, parts=ledger.parts)
    return Plan.of(request, found.files, ledger, workers=1)


def _shard(plan: Plan, runner: Runner) -> list[CutReceipt]:
    from transforms import ShardFiles

    cuts = plan.cuts()
    runner.run(ShardFiles(), plan.unfinished(cuts))
    return receipts_of(plan.folder, _names(cuts), CutReceipt)


def _locate(
    plan: Plan, cuts: list[CutReceipt], runner: Runner, record: RunRecord
) -> list[ShardReceipt]:
    from transforms import LocateShards

    names, shards = plan.shards(cuts)
    record.shards_reused = len(names) - len(shards)
    if shards:
        weights = {shard.name: shard.weight for shard in shards}
        with showing_progress(weights, partial(finished_tasks, plan.folder)):
            runner.run(LocateShards(plan.job), shards)
    return receipts_of(plan.folder, names, ShardReceipt)


def _match(folder: OutputFolder, run: StagedRun, runner: Runner) -> list[MatchReceipt]:
    from transforms import MatchArticles

    tasks = match_tasks(folder, run.manifest, runner.workers)
    runner.run(MatchArticles(), tasks)
    matches = receipts_of(folder, _names(tasks), MatchReceipt)
    check_corrections(run.manifest, matches)
    return matches


def _write(
    folder: OutputFolder, run: StagedRun, matches: list[MatchReceipt], runner: Runner
) -> list[WriteReceipt]:
    from transforms import WriteParts

    tasks = write_tasks(folder, run.manifest, run.rows, matches)
    runner.run(WriteParts(), tasks)
    return receipts_of(folder, _names(tasks), WriteReceipt)


def _migrate(
    output: HeldFolder, request: Request, runners: RunnerChoice, record: RunRecord
) -> None:
    """A run of its own, whose input is the folder's old parts."""
    from transforms import ConvertParts

    folder, old = output.folder, output.ledger
    migration = Migration(folder, request)
    tasks = migration.tasks()
    with runners.start(migration.job.model, old.rows // _ROWS_LIKE_A_SHARD) as runner:
        runner.run(ConvertParts(), tasks)
        run = migration.staged_run(receipts_of(folder, _names(tasks), ShardReceipt))
        writes = _write(folder, run, _match(folder, run, runner), runner)
    output.commit(run.ledger, writes)
    record.migrated_from, record.rows_merged = old.format_version, old.rows - output.ledger.rows
    record.files_lacking_flags = len(migration.waiting)


def _names(tasks: Sequence[StagedTask]) -> list[str]:
    return [task.name for task in tasks]
