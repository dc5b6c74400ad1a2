"""A subscription that bills monthly, and can be paused, resumed and cancelled."""
