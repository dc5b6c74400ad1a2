"""Starting, reading and steering runs. Nothing here runs a workflow."""
