"""Which records are one article, and which articles are one story."""
