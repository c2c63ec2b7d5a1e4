"""The ways in which a call to a server can end with no answer."""


class TooSlow(Exception):
    """The server's timeout passed."""


class Lost(Exception):
    """The connection ended."""

    def __init__(self, *, may_have_run: bool) -> None:
        self.may_have_run = may_have_run
