"""Postgres, the only truth. Each module holds one concern's queries, and its tables if it has any."""
