"""Backups: one private file with the database, the settings, AGENTS.md and the skills."""
