"""Running a model's script with no way out but our own tools."""
