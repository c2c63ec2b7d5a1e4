"""`pith status`."""

from pith.cli.options import AsJson


def status(*, json: AsJson = False) -> None:
    """Show the workers, the queues, the oldest waiting message and the link to the operator's page.

    Exits with 1 if Postgres or Redis is away.
    """
    from pith.monitoring.status import as_json, as_text, take
    from pith.wiring import on_ground

    found = on_ground(take)
    print(as_json(found) if json else as_text(found))
