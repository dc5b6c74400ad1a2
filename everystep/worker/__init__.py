"""Running runs: claiming them, performing their requests, and the chores around that."""
