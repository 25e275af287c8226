"""Read news archives as people keep them: from paths to batches of articles."""
