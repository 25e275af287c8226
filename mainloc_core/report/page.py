"""Put a report's figures, style and script into one page."""

import json
from pathlib import Path
from string import Template
from typing import Any

HERE = Path(__file__).parent


def render_page(summary: dict[str, Any]) -> str:
    page, style, script = (
        (HERE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    # With no "<" in it, no headline can end the element that holds the figures.
    figures = json.dumps(summary, ensure_ascii=False).replace("<", "\\u003c")
    return Template(page).substitute(style=style, script=script, figures=figures)
