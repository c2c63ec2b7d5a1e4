"""The fault run: a cluster of real Pith processes under seeded traffic and faults, and a checker of its history."""
