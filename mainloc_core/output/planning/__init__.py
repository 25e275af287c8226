"""Which input files a run reads, and what came of each."""
