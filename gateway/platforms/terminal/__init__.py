"""The terminal as a platform, on the same path as the others."""
