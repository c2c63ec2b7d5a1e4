"""`pith insights`: where the tokens and the money went."""

from typing import Annotated

from cyclopts import Parameter, validators

from pith.cli.options import Flag


def insights(
    *,
    days: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=3660))] = 30,
    json: Flag = False,
) -> None:
    """Show tokens, cache hits, cost and savings by day, chat, model and purpose.

    Parameters
    ----------
    days
        How many days to cover, today included.
    json
        Print every row as JSON. An unknown cost is null.
    """
    from pith import report
    from pith.wiring import on_ground

    found = on_ground(lambda ground: report.gather(ground.db, ground.config.settings.timezone, days))
    if json:
        print(report.as_json(found))
    else:
        report.show(found)
