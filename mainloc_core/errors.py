"""The failures that mainloc reports in one line. Anything else is a bug."""


class MainlocError(Exception):
    """Something that the user can put right; the message says how."""


class UsageError(MainlocError):
    """A flag, argument, model or output folder is wrong. Nothing was processed."""


class UnreadableFileError(MainlocError):
    """One input file cannot be read. It contributes no rows; other files go on."""


class FolderBusyError(MainlocError):
    """Another run is writing to the same output folder."""


class WorkerError(MainlocError):
    """Workers failed. Finished shards are kept for the next run."""
