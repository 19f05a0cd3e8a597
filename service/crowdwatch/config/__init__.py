"""The files that people write: YAML configuration and spreadsheets of cameras."""
