"""What a file's name says: whether to read it, as what, and what its folders add to its records."""

import os
import re
from functools import cache
from importlib.util import find_spec
from urllib.parse import unquote

from mainloc_core.archive.records import Fields

_COMPRESSIONS = ("gz", "bz2", "zst", "xz")
LINES_OF_JSON = ("jsonl", "ndjson", "jl")
MARKDOWN = ("md", "markdown")
WORKBOOKS = ("xlsx", "xlsm", "xls", "xlsb", "ods")
PAGES = ("html", "htm", "shtml", "xhtml")
_WEB = (*PAGES, "warc", "wet")
PACKED = (*_COMPRESSIONS, *WORKBOOKS, "parquet", "zip", "tgz", "tbz2", "txz")
_TEXTS = {*LINES_OF_JSON, *MARKDOWN, *PAGES, "json", "csv", "tsv", "txt", "xml", "rss", "atom"}
_READ = {*_TEXTS, *_WEB, *PACKED, "dat", "sqlite", "sqlite3", "db", "db3", "tar"}
_TO_TEXT = "convert it to .txt, as `soffice --convert-to txt` does"
_UNPACK = "unpack it, or pack its files as zip or tar"
NOT_READ = {
    "sql": "a SQL dump; load it into its database and export the table as CSV or JSON Lines",
    "pdf": "a PDF; convert it to .txt, as `pdftotext` does",
    "docx": f"a Word document; {_TO_TEXT}",
    "doc": f"a Word document; {_TO_TEXT}",
    "rtf": f"an RTF document; {_TO_TEXT}",
    "rar": f"a rar archive; {_UNPACK}",
    "7z": f"a 7z archive; {_UNPACK}",
    "pkl": "a Python pickle, which is not safe to open; save the table as Parquet",
    "feather": "an Arrow file; save the table as Parquet",
    "dta": "a Stata file; save it as CSV with `export delimited`",
}
LOG = "-wal"
UNREAD_LOG = "it holds a database's newest rows; put both files on a disk, unpacked, to read them"
UNKNOWN_FORMAT = "not a known format; name it with --format"
NOTES = "README or licence"
NEEDS_WEB = "pages and WARC need an extra: pip install 'mainloc[web]'"
HIDDEN = (".", "~$", "_SUCCESS", "_metadata", "_common_metadata", "__MACOSX")
_NOTES = re.compile(r"(readme|licen[cs]e|changelog)(\b|_)", re.I)
_ROTATION = re.compile(r"([-_]\d[-_\dt]*|~)$")  # feed.jsonl-20240801
_FILE_NAME = re.compile(
    rf"(s3|gs|oss)://\S+|([a-z]:)?[^\s:，。]*\.({'|'.join([*_READ, *NOT_READ])})([-_.]\d[-_\d]*)?",
    re.I,
)
_PARTITION = re.compile(r"(\w+)=(.+)")
_DAY_KEYS = ("dt", "ds", "day", "pt")


def parts_of(path: str) -> list[str]:
    """On Windows both kinds of slash divide a path. Elsewhere a backslash is part of a name."""
    return path.replace(os.sep, "/").split("/")


def extension_of(path: str) -> str:
    """`csv` for news.CSV.gz. A date or a rotation number at the end does not count."""
    if (last := path.rpartition(".")[2]) in _TEXTS:
        return last
    endings = parts_of(path)[-1].lower().split(".")[1:]
    for ending in (_ROTATION.sub("", each) for each in reversed(endings)):
        if ending[:1].isalpha() and ending not in _COMPRESSIONS:
            return ending
    return "7z" if path.lower().endswith(".7z") else ""


def is_plain(path: str) -> bool:
    return path.rpartition(".")[2] in _TEXTS


def reason_to_skip(path: str, any_extension: bool) -> str | None:
    """For a file that is met in a folder, a glob or an archive."""
    name = os.path.basename(path)  # noqa: PTH119 (pathlib is slow over 100,000 files)
    if name.startswith(HIDDEN):
        return "hidden"
    if _NOTES.match(name):
        return NOTES
    extension = extension_of(name)
    if any_extension or not extension:
        return None
    if extension in _WEB and not has_web_extra():
        return NEEDS_WEB
    return None if extension in _READ else NOT_READ.get(extension, UNKNOWN_FORMAT)


@cache
def has_web_extra() -> bool:
    return all(map(find_spec, ("trafilatura", "warcio", "w3lib")))


def looks_like_file_name(text: str) -> bool:
    """Whether an argument is meant as a path, even one that does not exist, and not as a text."""
    archive = text.partition("!/")[0]
    # pathlib would raise on a long text.
    return os.path.exists(text) or os.path.isfile(archive) or bool(_FILE_NAME.fullmatch(text))  # noqa: PTH110, PTH113


def folder_fields(path: str) -> Fields:
    """The columns that Spark and Hive keep in folders' names, such as date=2024-08-01."""
    found = filter(None, map(_PARTITION.fullmatch, parts_of(path)[:-1]))
    fields = {each[1]: unquote(each[2]) for each in found if not each[2].startswith("__HIVE")}
    if {"year", "month", "day"} <= fields.keys():
        fields.setdefault("date", "{year}-{month}-{day}".format_map(fields))
    for key in fields.keys() & _DAY_KEYS:
        fields.setdefault("date", fields[key])
    return fields
