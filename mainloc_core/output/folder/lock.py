"""One writer for each output folder. A crashed run's lock frees itself."""

import errno
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock

from mainloc_core.errors import FolderBusyError
from mainloc_core.output.folder.layout import LOCK, OutputFolder

log = logging.getLogger(__name__)
RENEWAL_SECONDS = 5.0
_MISSED_RENEWALS = 6


@contextmanager
def locked(folder: OutputFolder) -> Iterator[Callable[[], None]]:
    """Gives a function that raises if the lock has been lost, to call before committing."""
    if folder.is_remote:
        with _Lease(folder).held() as confirm:
            yield confirm
        return
    # The system drops this lock when its process ends, however it ends.
    lock = filelock.FileLock(folder.path(LOCK), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise _busy(folder) from error
    try:
        yield lambda: None
    finally:
        lock.release()


class _Lease:
    """An object that its holder rewrites every few seconds. One that stands still is taken over."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder, self._path = folder, folder.path(LOCK)
        self._holder = uuid.uuid4().hex.encode()
        self._finished = threading.Event()

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        self._take()
        renewer = threading.Thread(target=self._renew, daemon=True)
        renewer.start()
        try:
            yield self._confirm
        finally:
            self._finished.set()
            renewer.join()
            with suppress(Exception):  # a lock that is left frees itself
                if self._is_ours():
                    self._folder.store.rm_file(self._path)

    def _take(self) -> None:
        if seen := self._read():
            log.info("Waiting to see whether the run that locked the output is still alive")
            for _ in range(_MISSED_RENEWALS):
                time.sleep(RENEWAL_SECONDS)
                if self._read() not in (seen, b""):
                    raise _busy(self._folder)
        if seen or not self._create():
            # Of the runs that write at about the same time, only the last finds its own name after.
            self._folder.store.pipe_file(self._path, self._holder)
            time.sleep(RENEWAL_SECONDS / 2)
        self._confirm()

    def _create(self) -> bool:
        """Write the lock unless there is one. False if the store cannot, as Alibaba's OSS."""
        try:
            self._folder.store.pipe_file(self._path, self._holder, mode="create")
        except OSError as error:  # stores differ in how they say that it exists, so look
            if not self._read():
                if error.errno != errno.ENOSYS:
                    raise
                return False
        return True

    def _renew(self) -> None:
        while not self._finished.wait(RENEWAL_SECONDS):
            try:
                if self._is_ours():
                    self._folder.store.pipe_file(self._path, self._holder + b" %f" % time.time())
            except Exception as error:  # whatever it is, the next renewal may get through
                log.debug("The lock was not renewed: %s", error)

    def _confirm(self) -> None:
        if not self._is_ours():
            raise _busy(self._folder)

    def _is_ours(self) -> bool:
        return self._read().startswith(self._holder)

    def _read(self) -> bytes:
        try:
            return self._folder.store.cat_file(self._path)
        except FileNotFoundError:
            return b""


def _busy(folder: OutputFolder) -> FolderBusyError:
    return FolderBusyError(f"another run is writing to {folder.root}; try again when it has ended")
