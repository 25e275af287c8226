"""Write a sheet in the format that a file's extension names. Each writer gives its row count."""

from importlib import import_module
from pathlib import Path

from mainloc_core.analysis.destination import replacing
from mainloc_core.analysis.sheet import Sheet
from mainloc_core.errors import UsageError

FORMATS = ("xlsx", "csv", "dta", "geojson")
SPREADSHEETS = ("xlsx", "csv")
MOST_XLSX_ROWS = 1_048_575  # under the header


def format_of(path: Path) -> str:
    extension = path.suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        endings = ", ".join(f".{each}" for each in FORMATS)
        raise UsageError(f"{path.name}: the extension says what to write; give one of {endings}")
    return extension


def check_fits_a_worksheet(rows: int) -> None:
    if rows > MOST_XLSX_ROWS:
        raise UsageError(
            f"there are {rows:,} rows, and a sheet holds {MOST_XLSX_ROWS:,}; choose fewer with "
            "--within, --since, --until or --match, or write .csv or .dta"
        )


def write_sheet(sheet: Sheet, path: Path) -> int:
    writer = import_module(f"{__name__}.{format_of(path)}")
    with replacing(path) as draft:
        return writer.write(sheet, draft)
