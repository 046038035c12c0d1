"""What the figures of all tools share."""
