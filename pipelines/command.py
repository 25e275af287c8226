"""What every command shares: one-line errors, plain logging and exit codes."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

from mainloc_core.errors import FolderBusyError, MainlocError, UsageError

log = logging.getLogger(__name__)


class Exit(IntEnum):
    DONE = 0
    BAD_INPUT = 1
    USAGE = 2
    BUSY = 3
    FAILED = 4
    INTERRUPTED = 130


_EXITS: dict[type, Exit] = {UsageError: Exit.USAGE, FolderBusyError: Exit.BUSY}


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"allow_abbrev": False, **settings})

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see --help)")


def number(kind: type, least: float, most: float = float("inf")) -> Callable[[str], Any]:
    """An argparse type for a number within bounds."""

    def parse(text: str) -> Any:
        if not least <= (value := kind(text)) <= most:
            upper = f"to {most}" if most < float("inf") else "up"
            raise argparse.ArgumentTypeError(f"{text} is not a number from {least} {upper}")
        return value

    parse.__name__ = kind.__name__
    return parse


def local_path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError(
            f"{text} is a URL; give a local path, and copy it there after"
        )
    return Path(text)


def run(main: Callable[[list[str]], int], arguments: list[str] | None = None) -> int:
    """Run a command and give its exit code."""
    set_up_process()
    _set_up_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):  # under cron it may be unable to spell Chinese
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return main(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except (MainlocError, OSError) as error:
        log.error("error: %s", error)
        return _EXITS.get(type(error), Exit.FAILED)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


def set_up_process() -> None:
    """Settings for a process that is ours alone."""
    # Collecting garbage during the imports and at exit would take a third of a small job's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Beam logs to the root logger, and repeats there every error that it also raises.
    logging.getLogger().addHandler(logging.NullHandler())
    logging.captureWarnings(True)


def _set_up_logging() -> None:
    for package in ("pipelines", "mainloc_core", "__main__"):
        logger = logging.getLogger(package)
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)
