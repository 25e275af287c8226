"""Say where Chinese news articles are about. This package holds all the logic, and no Beam."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mainloc_core.errors import MainlocError

if TYPE_CHECKING:
    from mainloc_core.analysis.counting import count
    from mainloc_core.analysis.exporting import export
    from mainloc_core.api import locate
    from mainloc_core.entities import tag
    from mainloc_core.gazetteer.tables import complete, divisions, with_boundaries
    from mainloc_core.reporting.report import report

__all__ = [
    "MainlocError",
    "complete",
    "count",
    "divisions",
    "export",
    "locate",
    "report",
    "tag",
    "with_boundaries",
]
_HOMES = {
    "locate": "api",
    "tag": "entities",
    "count": "analysis.counting",
    "export": "analysis.exporting",
    "report": "reporting.report",
    **dict.fromkeys(("complete", "divisions", "with_boundaries"), "gazetteer.tables"),
}


def __getattr__(name: str) -> Any:
    # torch and pandas take seconds to import, and the commands seldom need them at once.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__} has no attribute {name}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
