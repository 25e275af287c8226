"""Labelled articles, and how answers compare with them."""
