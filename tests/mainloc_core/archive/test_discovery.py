import ntpath
import os

import pytest
from fsspec.implementations.memory import MemoryFileSystem
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from mainloc_core.archive import file_names
from mainloc_core.archive.discovery import InputFile, find_files
from mainloc_core.archive.file_names import extension_of, folder_fields, looks_like_file_name
from mainloc_core.archive.portions import Portion
from mainloc_core.errors import UsageError
from tests.mainloc_core.archive.reading import cut, read, read_portions, stories, story, zipped
from tests.support import json_lines, save


def test_folders_are_searched_past_what_is_not_news(tmp_path):
    for name in (
        "2024 [new]/08/a.jsonl",
        "feed.jsonl-20240801",
        "feed.jsonl.1.gz",
        "out/_mainloc/a",
    ):
        save(tmp_path / name, [])
    for name in ("README.txt", ".hidden.jsonl", "photo.jpg", "dump.sql"):
        (tmp_path / name).touch()
    found = find_files([str(tmp_path)])
    assert list(map(extension_of, found.files)) == ["jsonl"] * 3
    assert len(found.skipped) == 5
    with pytest.raises(UsageError, match="a SQL dump"):
        find_files([str(tmp_path / "*.sql")])


def test_windows_paths(monkeypatch):
    monkeypatch.setattr(file_names, "os", type("os", (), {"sep": "\\", "path": ntpath}))
    assert extension_of(r"C:\news.v2\part-0") == ""
    assert file_names.reason_to_skip(r"C:\news\README.txt", False)
    assert folder_fields(r"C:\news\dt=20240801\a.csv")["date"] == "20240801"


def test_what_looks_like_a_file_name():
    names = ("新闻.xlsx", r"C:\a.zip", "s3://b/news", "feed.jsonl-20240801", os.curdir)
    assert all(map(looks_like_file_name, names))
    assert not any(map(looks_like_file_name, ("厦门下雨了", "详见，附件.txt", "长" * 9999)))


@pytest.mark.parametrize("name", ["a.jsonl", "a.zip"])
@pytest.mark.parametrize("is_cut", [False, True])
def test_an_object_is_downloaded_once(tmp_path, monkeypatch, name, is_cut):
    lines = json_lines(stories(3000)).encode()
    content, fetched = lines if name == "a.jsonl" else zipped({"a.jsonl": lines}), []

    class Store(MemoryFileSystem):
        def cat_file(self, path, start, end):
            fetched.append(end - start)
            return content[start:end]

    monkeypatch.setattr("mainloc_core.archive.content.filesystem", lambda _: Store())
    file = InputFile(f"s3://news/{name}", len(content), "1")
    portions = cut(file, tmp_path, 50_000)[1] if is_cut else [Portion(file)]
    assert len(read_portions(portions).rows) == 3000
    assert sum(fetched) == len(content)


def test_a_consoles_folder_object_is_no_input(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        store = S3FileSystem(key="a", secret="b", endpoint_url=endpoint, use_listings_cache=False)
        for module in ("storage", "archive.discovery", "archive.content"):
            monkeypatch.setattr(f"mainloc_core.{module}.filesystem", lambda _: store)
        store.mkdir("console")
        for key in ("in/", "in/2024/", "empty/"):
            store.call_s3("put_object", Bucket="console", Key=key)
        store.pipe("console/in/2024/a.jsonl", json_lines(stories(3)).encode())
        for name in ("in", "in/", "in/*", "in/2024", "in/**"):
            reading = read(f"s3://console/{name}")
            assert (len(reading.rows), reading.is_clean, reading.skipped) == (3, True, set())
        assert find_files(["s3://console/empty/"]).files == {}
    finally:
        server.stop()


@pytest.mark.parametrize("given", ["news", "news/*", "news/a.txt"])
def test_a_links_name_says_the_format_of_a_target_with_no_extension(tmp_path, given):
    (tmp_path / "blob").write_text(story(0), encoding="utf-8")
    (tmp_path / "news").mkdir()
    (tmp_path / "news/a.txt").symlink_to(tmp_path / "blob")
    (file,) = find_files([str(tmp_path / given)]).files.values()
    assert read_portions([Portion(file)]).bodies == [story(0)]
