"""S3 and Google Cloud Storage, against servers that the tests start on loopback.

If `minio` is on the PATH, the tests that need no refusals also run against that real server.
"""

import gzip
import logging
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from urllib.request import urlopen

import pandas as pd
import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from mainloc_core import count, export, storage
from mainloc_core.errors import FolderBusyError
from mainloc_core.model.folder import ModelFolder
from mainloc_core.output.folder import lock
from mainloc_core.output.folder.layout import OutputFolder
from pipelines import extract
from pipelines.command import Exit, run
from tests.folders import folder_of, row
from tests.support import ROOT, articles, json_lines, save, wait_for

OUT, LOCK = "s3://news/out", "news/out/_mainloc/lock"
DUMMY = "dummy-key"


class S3Server:
    """moto, which can be stopped and started, and can refuse the requests that a test names."""

    def __init__(self):
        self.port, self.refusal = 0, lambda request: None
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.start()

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self._answer, threaded=True)
        self.port = self._server.port
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()

    def stop(self):
        self._server.shutdown()
        self._thread.join()  # which closes the port

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _answer(self, request, respond):
        if not (refusal := self.refusal(request)):
            return self._moto(request, respond)
        respond(refusal, [("Content-Type", "application/xml")])
        code = refusal.split()[1]
        return [f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()]


def refuse_conditions(request):
    return "501 NotImplemented" if "HTTP_IF_NONE_MATCH" in request else None


@pytest.fixture
def environment(monkeypatch):
    """Sets variables, after clearing those that could lead a client to any other host."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_", "GOOGLE_"))]:
        monkeypatch.delenv(name)

    def set_variables(**values):
        for name, value in {"NO_PROXY": "127.0.0.1", **values}.items():
            monkeypatch.setenv(name, value)

    return set_variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def use_s3_at(port, environment):
    environment(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ACCESS_KEY_ID=DUMMY,
        AWS_SECRET_ACCESS_KEY=DUMMY,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_MAX_ATTEMPTS="1",
    )
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def minio(environment, tmp_path_factory):
    if not shutil.which("minio"):
        pytest.skip("minio is not on the PATH")
    port, home = free_port(), tmp_path_factory.mktemp("minio")
    settings = {"PATH": os.environ["PATH"], "HOME": str(home)}
    settings |= dict.fromkeys(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], DUMMY)
    settings |= dict.fromkeys(["MINIO_BROWSER", "MINIO_UPDATE"], "off")
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", home / "data"]
    use_s3_at(port, environment)
    store = storage.filesystem(OUT)

    def has_bucket():
        with suppress(Exception):  # until the server is ready
            store.mkdir("news")
            return True

    with subprocess.Popen(command, env=settings) as process:
        try:
            wait_for(has_bucket, 60)
            yield store
        finally:
            process.kill()


@pytest.fixture(params=["s3", "minio"])
def any_s3(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def server(environment):
    server = S3Server()
    use_s3_at(server.port, environment)
    yield server
    server.stop()


@pytest.fixture
def s3(server):
    store = storage.filesystem(OUT)
    store.mkdir("news")
    yield store
    server.refusal = lambda request: None
    urlopen(f"http://127.0.0.1:{server.port}/moto-api/reset", data=b"").close()


@pytest.fixture
def gcs(environment, monkeypatch):
    from fsspec.config import conf
    from gcp_storage_emulator.server import create_server

    port = free_port()
    environment(
        STORAGE_EMULATOR_HOST=f"http://127.0.0.1:{port}",
        NO_GCE_CHECK="true",
        GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",  # it needs a gRPC service that is not emulated
    )
    monkeypatch.setitem(conf, "gs", {"token": "anon"})
    with create_server("127.0.0.1", port, in_memory=True, default_bucket="news"):
        store = storage.filesystem("gs://news")
        yield store
        store.clear_instance_cache()


@pytest.fixture
def quick_lease(monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.3)


def run_extract(inputs, output, *flags):
    return run(extract.main, ["--input", str(inputs), "--output", output, "--workers=1", *flags])


def ids_at(store):
    parts = store.glob("news/out/province=*/*.parquet")
    return sorted(int(id_) for part in parts for id_ in pd.read_parquet(store.open(part))["id"])


def lines(numbers):
    return json_lines(articles(numbers)).encode()


@pytest.mark.parametrize(("scheme", "fixture"), [("s3", "s3"), ("s3", "minio"), ("gs", "gcs")])
def test_two_nights_with_input_output_and_model_in_a_store(request, scheme, fixture):
    store, root = request.getfixturevalue(fixture), f"{scheme}://news"
    ModelFolder.read("default").write(f"{root}/model")
    store.pipe("news/in/a.jsonl", lines(range(3)))
    store.pipe("news/in/day/b.jsonl.gz", gzip.compress(lines(range(3, 5))))
    assert run_extract(f"{root}/in", f"{root}/out", "--model", f"{root}/model") == Exit.DONE
    assert ids_at(store) == [0, 1, 2, 3, 4]

    store.pipe("news/in/a.jsonl", lines([2, 9]))
    flags = ["--prune", "--model", f"{root}/model"]
    assert run_extract(f"{root}/in/*.jsonl", f"{root}/out", *flags) == Exit.DONE
    assert ids_at(store) == [2, 3, 4, 9]
    assert not store.exists(LOCK)


def test_a_folder_in_a_store_is_counted_and_exported(any_s3, tmp_path):
    folder = folder_of(tmp_path / "out", [row("义乌市"), row("洛阳市"), row("-")])
    any_s3.put(str(folder), "news/out", recursive=True)
    assert count(OUT, "city month")["articles"].sum() == 2
    assert export(OUT, tmp_path / "a.dta", within="浙江")["county"].tolist() == ["义乌市"]


def test_an_output_folder_that_was_made_in_a_console_is_empty(any_s3, tmp_path):
    any_s3.call_s3("put_object", Bucket="news", Key="out/", Body=b"")
    assert (storage.names_in(OUT), storage.is_file(OUT)) == ([], False)
    assert run_extract(save(tmp_path / "a.jsonl", articles([1])), OUT) == Exit.DONE
    assert ids_at(any_s3) == [1]


def test_an_old_folder_in_a_store_is_migrated_and_its_index_mended(any_s3, tmp_path):
    shutil.unpack_archive(ROOT / "tests/data/output_format_1.zip", tmp_path / "out")
    (tmp_path / "out/_mainloc/lock").unlink(missing_ok=True)
    any_s3.put(str(tmp_path / "out"), "news/out", recursive=True)
    assert run_extract(save(tmp_path / "a.jsonl", articles([3])), OUT) == Exit.DONE
    for name in any_s3.ls("news/out/_mainloc/index"):
        any_s3.pipe(name, b"damaged")
    assert run_extract(save(tmp_path / "b.jsonl", articles(range(5))), OUT) == Exit.DONE
    assert ids_at(any_s3) == [0, 1, 2, 3, 4]


def test_a_second_writer_to_a_store_is_refused(any_s3, quick_lease):
    with lock.locked(OutputFolder(OUT)), pytest.raises(FolderBusyError):
        lock.locked(OutputFolder(OUT)).__enter__()


@pytest.mark.parametrize("remote", ["input", "output"])
@pytest.mark.parametrize("fault", ["unreachable", "503 ServiceUnavailable"])
def test_a_store_that_is_down_is_one_line_and_a_failure(
    server, s3, tmp_path, capsys, remote, fault
):
    s3.pipe("news/a.jsonl", lines([1]))
    places = {"input": save(tmp_path / "a.jsonl", articles([1])), "output": str(tmp_path / "out")}
    places[remote] = {"input": "s3://news/a.jsonl", "output": OUT}[remote]
    server.refusal = lambda request: fault
    with server.stopped() if fault == "unreachable" else nullcontext():
        assert run_extract(*places.values()) == Exit.FAILED
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: the object store failed")


def test_a_commit_that_stops_between_copy_and_delete_is_finished(server, s3, tmp_path):
    def refuse_deletes_after_a_copy(request):
        copies.append("province" in request["PATH_INFO"] and request["REQUEST_METHOD"] == "PUT")
        is_staged = "staging" in request["PATH_INFO"] and request["REQUEST_METHOD"] == "DELETE"
        return "503 ServiceUnavailable" if any(copies) and is_staged else None

    copies, archive = [], save(tmp_path / "a.jsonl", articles(range(3)))
    server.refusal = refuse_deletes_after_a_copy
    assert run_extract(archive, OUT) == Exit.FAILED
    server.refusal = lambda request: None
    assert run_extract(archive, OUT) == Exit.DONE
    assert ids_at(s3) == [0, 1, 2]


@pytest.mark.parametrize("is_oss", [False, True])
def test_a_live_lease_is_respected_and_a_dead_one_is_taken_over(server, s3, quick_lease, is_oss):
    if is_oss:
        server.refusal = refuse_conditions
    folder = OutputFolder(OUT)
    with lock.locked(folder), pytest.raises(FolderBusyError), lock.locked(folder):
        pass
    s3.pipe(LOCK, b"a run that crashed")
    with lock.locked(folder) as confirm:
        confirm()
        s3.pipe(LOCK, b"a run that took over")
        with pytest.raises(FolderBusyError):
            confirm()


@pytest.mark.parametrize("is_oss", [False, True])
def test_of_two_runs_that_both_find_no_lock_one_gets_it(server, s3, monkeypatch, is_oss):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 2)
    both_write, both_tried = threading.Barrier(2, timeout=30), threading.Barrier(2, timeout=30)

    def hold_back_writes(request):
        if "HTTP_IF_NONE_MATCH" in request:
            if both_write.wait():
                time.sleep(0.2)  # moto's own test of the condition is not atomic
            return refuse_conditions(request) if is_oss else None
        return None

    def gets_the_lock(_):
        with suppress(FolderBusyError), lock.locked(OutputFolder(OUT)):
            both_tried.wait()
            return True
        both_tried.wait()
        return False

    server.refusal = hold_back_writes
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(gets_the_lock, range(2))) == [False, True]


def test_a_lease_is_renewed_again_after_an_outage(server, s3, quick_lease, caplog):
    with caplog.at_level(logging.DEBUG, lock.__name__), lock.locked(OutputFolder(OUT)) as confirm:
        with server.stopped():
            wait_for(lambda: "not renewed" in caplog.text, 30)
        first = s3.cat(LOCK)
        wait_for(lambda: s3.cat(LOCK) != first, 30)
        confirm()


def test_a_run_works_on_a_store_without_conditional_writes(server, s3, quick_lease, tmp_path):
    def as_oss(request):
        is_batch_delete = request["QUERY_STRING"].startswith("delete")
        return "400 MissingArgument" if is_batch_delete else refuse_conditions(request)

    server.refusal = as_oss
    assert run_extract(save(tmp_path / "a.jsonl", articles([1])), OUT) == Exit.DONE
    assert ids_at(s3) == [1]


def test_alibabas_endpoint_gets_the_settings_that_it_needs(environment):
    environment(AWS_ENDPOINT_URL="https://oss-cn-hangzhou.aliyuncs.com")
    settings = storage._settings_for("s3")["config_kwargs"]  # no client is made
    assert settings["s3"] == {"addressing_style": "virtual"}
