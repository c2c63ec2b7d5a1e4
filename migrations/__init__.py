"""Alembic's scripts, shipped in the wheel and run at start."""
