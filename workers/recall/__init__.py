"""Finding again what has left the view."""
