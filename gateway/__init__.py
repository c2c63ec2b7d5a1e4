"""The edge and the ground: settings, platforms, queues and the store."""
