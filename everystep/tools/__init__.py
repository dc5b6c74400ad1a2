"""What is built on the engine: `check`, the command line, the dashboard and `bench`."""
