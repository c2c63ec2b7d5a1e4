"""Chat commands. Each module here defines one as `HANDLER`, or several as `HANDLERS`, and is found by itself."""
