"""Measuring the engine on a real database, in a throwaway schema."""
