"""Speed against a bare-asyncpg floor and against other engines: `python -m benchmarks`."""
