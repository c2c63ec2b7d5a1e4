"""How a running Pith is watched from outside: its port, health, status and metrics."""
