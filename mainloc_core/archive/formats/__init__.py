"""A reader for each format. Each yields records, and leaves the choice of columns to others."""
