"""Downloads from a stand-in mirror on loopback."""

import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mainloc_core.errors import UsageError
from mainloc_core.tagging.base_model import FOLDER_VARIABLE, base_folder
from mainloc_core.tagging.config import BaseModel

constants = pytest.importorskip("huggingface_hub.constants")
BASE = BaseModel("example/bert", "a" * 40)


class Mirror(BaseHTTPRequestHandler):
    """A file holds its own name. As real mirrors do, it passes on the hub's offer of Xet."""

    def do_HEAD(self):
        self.server.paths.append(self.path)
        name = self.path.rpartition("/")[2]
        self.send_response(200 if self.path.startswith(f"/{BASE.name}/resolve/") else 404)
        self.send_header("Content-Length", str(len(name)))
        self.send_header("ETag", f'"{sha256(name.encode()).hexdigest()}"')
        self.send_header("X-Repo-Commit", BASE.revision)
        self.send_header("X-Xet-Hash", "b" * 64)
        self.send_header("X-Xet-Refresh-Route", f"{self.server.address}/xet-read-token")
        self.end_headers()
        return name

    def do_GET(self):
        self.wfile.write(self.do_HEAD().encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.paths, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"{server.address}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


def test_every_file_comes_from_the_mirror_and_only_once(mirror):
    assert (base_folder(BASE) / "model.safetensors").read_text() == "model.safetensors"
    assert all(path.startswith(f"/{BASE.name}/resolve/") for path in mirror.paths)
    mirror.paths.clear()
    base_folder(BASE)
    assert mirror.paths == []


def test_a_mirror_that_fails_is_not_advised_again(mirror):
    with pytest.raises(UsageError, match=r"from the mirror in HF_ENDPOINT.*try another"):
        base_folder(BaseModel("example/missing", BASE.revision))


def test_being_offline_is_named_as_the_cause(mirror, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UsageError, match="while HF_HUB_OFFLINE is set"):
        base_folder(BASE)
    assert mirror.paths == []
