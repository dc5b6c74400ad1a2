"""What the command line and the dashboard both say and read. It prints and renders nothing."""
