"""Local paths and object-store URLs, behind fsspec."""

import os
from pathlib import Path

import fsspec
from fsspec import AbstractFileSystem

from mainloc_core.errors import UsageError

Location = str | os.PathLike[str]
STORES = {"s3": "s3", "gs": "gcs"}  # the install extra for each scheme


def is_remote(location: str) -> bool:
    return "://" in location


def canonical(location: Location) -> str:
    """One spelling for each file or folder, valid from any working directory."""
    text = os.fspath(location)
    return text.rstrip("/") if is_remote(text) else str(Path(text).expanduser().resolve())


def filesystem(location: str) -> AbstractFileSystem:
    """Chosen by the scheme alone, so that nothing else in a file's name has a meaning."""
    if not is_remote(location):
        return fsspec.filesystem("file")
    scheme = location.partition("://")[0]
    if scheme not in STORES:
        raise UsageError(f"{location}: give a local path, or a URL that starts s3:// or gs://")
    try:
        # Other machines write to the same bucket, so a remembered listing goes stale.
        return fsspec.filesystem(scheme, use_listings_cache=False)
    except ImportError as error:
        raise UsageError(f"{location}: pip install 'mainloc[{STORES[scheme]}]' first") from error


def read_bytes(location: str) -> bytes:
    return filesystem(location).cat_file(location)
