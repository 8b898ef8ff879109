"""The command line. Commands import their work when run, so that `--help` starts at once."""
