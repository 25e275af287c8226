"""Neural taggers: one network assembled from a config, its decoding and its training."""
