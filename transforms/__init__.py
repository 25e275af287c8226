"""Beam transforms. They wire up mainloc_core, and hold no logic of their own."""

from transforms.locate import LocateArticles
from transforms.stages import stage_for

__all__ = ["LocateArticles", "stage_for"]
