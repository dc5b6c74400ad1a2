"""Money transfers on real worker processes, under a seeded schedule of faults."""
