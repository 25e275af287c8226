"""The commands: extract, locate, report, evaluate and train."""
