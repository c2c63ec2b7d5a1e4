"""What the agent can do. Adding a tool is adding a file; see `tool`."""
