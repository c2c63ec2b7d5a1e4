"""The demo: a generated group chat, played through the real gateway, queues, workers and store."""
