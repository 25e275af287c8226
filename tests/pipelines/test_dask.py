"""A real scheduler and two real workers, all on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from tests.support import EXTRACT, articles, command, rows_in, save, wait_for

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            dask = Path(sys.executable).with_name("dask")
            process = stack.enter_context(
                subprocess.Popen(
                    [dask, *arguments, *LOOPBACK], cwd=tmp_path, stderr=subprocess.DEVNULL
                )
            )
            stack.callback(process.kill)
            return process

        details = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", details)
        wait_for(lambda: details.exists() and details.read_text().endswith("}"))
        address = json.loads(details.read_text())["address"]
        yield address, [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]


def test_dask_gives_the_direct_runners_rows_though_a_worker_is_killed(tmp_path, cluster, large):
    (address, workers), (archive, expected), out = cluster, large, tmp_path / "out"
    flags = [
        "--config",
        "dask",
        "--dask_client_address",
        address,
        "--output",
        str(out),
        "--input",
        str(archive),
    ]
    with subprocess.Popen([*EXTRACT, *flags], stdout=subprocess.PIPE, text=True) as running:
        wait_for(
            lambda: running.poll() is not None or any(out.glob("_mainloc/staging/shard-*.receipt"))
        )
        workers[0].kill()
        assert "6,000 rows written, 1 rejected" in running.communicate(timeout=180)[0]
    pd.testing.assert_frame_equal(rows_in(out), rows_in(expected), check_exact=True)
    pd.testing.assert_frame_equal(
        pd.read_parquet(out / "_rejected"), pd.read_parquet(expected / "_rejected")
    )

    next_night = command("extract", *flags, save(tmp_path / "new.jsonl", articles([9000])))
    assert "1 rows written" in next_night.stdout
    assert len(rows_in(out)) == 6001
