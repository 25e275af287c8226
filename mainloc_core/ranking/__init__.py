"""From mentions to ranked places."""
