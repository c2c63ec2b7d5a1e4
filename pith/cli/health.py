"""`pith health`."""

from gateway.domain.problem import Problem
from pith.cli.options import Flag


def health(*, ready: Flag = False) -> None:
    """Exit with 0 if a Pith process runs here in this PITH_HOME, and every one is live.

    Parameters
    ----------
    ready
        Also require that each has started, is not stopping, and reaches Postgres and Redis.
    """
    import socket
    from contextlib import closing
    from http.client import HTTPConnection, HTTPException

    from gateway.settings.files import default_home
    from pith.monitoring.processes import running

    home = default_home()
    if not (here := [process for process in running(home) if process.host == socket.gethostname()]):
        raise Problem(f"No Pith process on this machine runs in {home}.")
    for process in here:
        try:
            with closing(HTTPConnection("127.0.0.1", process.port, timeout=6)) as connection:
                connection.request("GET", "/health/ready" if ready else "/health/live")
                answer = connection.getresponse()
                if answer.status != 200:
                    raise Problem(f"Process {process.pid} is {answer.read().decode().strip()}.")
        except (OSError, HTTPException):
            raise Problem(f"Process {process.pid} ({process.parts}) does not answer.") from None
