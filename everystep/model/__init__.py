"""The data that every layer shares: keys, records, commands and policies."""
