"""The error that a person is meant to read."""


class Problem(Exception):
    """Its text is a plain sentence that names the cause and holds no secret. It is shown with no traceback."""
