"""Speed and memory, measured on any folder of articles."""
