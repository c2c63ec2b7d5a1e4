"""Postgres, the only truth. Each module holds one concern's tables and every query on them."""
