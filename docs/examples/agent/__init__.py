"""An agent loop that waits for a person's approval before it uses a risky tool."""
