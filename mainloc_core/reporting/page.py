"""Put a report's figures, words, style and scripts into one page."""

import base64
import hashlib
import json
import tomllib
from pathlib import Path
from string import Template

import msgspec

from mainloc_core.reporting.maps import Figures

_PARTS = Path(__file__).parent / "parts"
# In this order, because the scripts share one scope and each uses those before it.
_SCRIPTS = "elements days figures view reader chart tiles map headlines unusual problems page"
_STYLES = "page chart maps devices"
_LANGUAGE_TAGS = {"en": "en", "zh": "zh-CN"}


def render_page(figures: Figures, lang: str) -> str:
    words = {key: both[lang] for key, both in tomllib.loads(_part("words.toml")).items()}
    script = '"use strict";\n' + _joined(_SCRIPTS, "js")
    return Template(_part("page.html")).substitute(
        words,
        lang=_LANGUAGE_TAGS[lang],
        style=_joined(_STYLES, "css"),
        script=script,
        # The browser then runs this script and no other.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        words=_embedded(words),
        figures=_embedded(figures),
    )


def _part(name: str) -> str:
    return (_PARTS / name).read_text(encoding="utf-8")


def _joined(names: str, extension: str) -> str:
    return "\n".join(_part(f"{name}.{extension}") for name in names.split())


def _embedded(value: object) -> str:
    """With no "<" in it, no headline can end the element that holds it."""
    plain = msgspec.to_builtins(value)
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
