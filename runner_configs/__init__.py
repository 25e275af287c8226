"""Settings for each runner, as TOML files for --config. A key is a flag without its dashes."""
