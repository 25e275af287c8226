"""Folders that earlier releases wrote. Nothing outside this package knows their layouts."""
