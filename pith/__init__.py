"""The command: its CLI, the wiring of a process, and the private Postgres and Redis."""
