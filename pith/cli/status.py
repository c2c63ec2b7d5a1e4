"""`pith status`."""

from typing import Annotated

from cyclopts import Parameter


def status(*, json: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Show the workers, the queues, the oldest waiting message and the link to the operator's page.

    Exits with 1 if Postgres or Redis is away.

    Parameters
    ----------
    json
        Print JSON.
    """
    from pith.monitoring import snapshot
    from pith.wiring import on_ground

    found = on_ground(snapshot.take)
    print(snapshot.as_json(found) if json else snapshot.as_text(found))
