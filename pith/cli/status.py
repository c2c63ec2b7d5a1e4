"""`pith status`."""

from pith.cli.options import AsJson


def status(*, json: AsJson = False) -> None:
    """Show the workers, the queues, the oldest waiting message and the link to the operator's page.

    Exits with 1 if Postgres or Redis is away.
    """
    from pith.monitoring import snapshot
    from pith.wiring import on_ground

    found = on_ground(snapshot.take)
    print(snapshot.as_json(found) if json else snapshot.as_text(found))
