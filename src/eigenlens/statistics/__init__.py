"""Statistics on top of the decomposition."""
