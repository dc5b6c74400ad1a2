"""What goes wrong in production, done to real processes and a real Postgres."""
