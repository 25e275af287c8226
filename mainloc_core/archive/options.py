"""What a user can say about how files are read."""

from typing import Any

import msgspec

from mainloc_core import schema
from mainloc_core.errors import UsageError

FORMATS = (
    *("jsonl", "json", "csv", "tsv", "parquet", "xlsx", "sqlite", "xml", "doc"),
    *("article", "labelled", "lines", "blocks", "markdown", "html", "warc"),
)
ROLES = ("id", "title", "body", "date", "outlet", "url")
NO_COLUMN = "-"  # given in place of a name


class ReadOptions(msgspec.Struct, frozen=True, cache_hash=True):
    """A column is given by name, or by its position counting from 1. A body may have several.

    `table` is a table of a SQLite file, or a sheet of a workbook.
    """

    format: str | None = None
    encoding: str | None = None
    id_column: str | None = None
    title_column: str | None = None
    body_column: str | tuple[str, ...] | None = None
    date_column: str | None = None
    keep_columns: tuple[str, ...] = ()
    outlet_column: str | None = None
    table: str | None = None
    url_column: str | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise UsageError(f"--encoding {self.encoding} is unknown; try gbk or big5") from error

    @classmethod
    def for_text(cls, title: object, body: object, outlet: object, date: object) -> "ReadOptions":
        """From a Python call, where a column's name need not be a string."""
        names = {"title": title, "body": body, "outlet": outlet, "date": date}
        given: dict[str, Any] = {
            f"{role}_column": str(name) for role, name in names.items() if name is not None
        }
        if isinstance(body, list):
            given["body_column"] = tuple(map(str, body))
        return cls(**given)

    @property
    def body_columns(self) -> tuple[str, ...]:
        return (self.body_column,) if isinstance(self.body_column, str) else self.body_column or ()

    @property
    def named_columns(self) -> dict[str, str]:
        names = {role: getattr(self, f"{role}_column") for role in ROLES}
        names["body"] = next(iter(self.body_columns), None)
        return {role: name for role, name in names.items() if name}

    @property
    def kept_names(self) -> list[str]:
        """The output's names for the kept columns. One that clashes with ours gets `input_`."""
        return schema.kept_names(self.keep_columns)
