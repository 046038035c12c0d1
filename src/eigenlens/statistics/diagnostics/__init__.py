"""Hotelling's T², the squared prediction error Q, their limits and their contributions."""
