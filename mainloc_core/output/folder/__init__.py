"""The files of an output folder, and the ways in which they change."""
