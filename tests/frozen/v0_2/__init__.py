"""What 0.2.0 stored, of the kinds that 0.1.0 did not have."""
