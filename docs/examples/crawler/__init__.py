"""A crawler that is polite to each host, and goes on from where it was killed."""
