"""A night of made-up talk in a support group."""

import itertools
import random
from collections.abc import Iterator

ORDER = "My order for the desk lamp is ORD-48213, and it still has not shipped."
QUESTION = "What was the order number for the desk lamp?"

_THINGS = ("router", "printer", "backup job", "VPN", "keyboard", "build server", "calendar sync", "monitor", "wiki")
_LINES = (
    "has anyone got the {thing} working since the update? mine gives up after {n} seconds",
    "I restarted the {thing} {n} times and now it behaves, no idea why",
    "the {thing} is fine here, but I am still on the old settings from last spring",
    "reminder that we move the {thing} next week, so save your work before you leave",
    "try turning off the power saving on the {thing}, that fixed it for {n} of us",
    "does the {thing} log anything useful? all I can see is a long list of warnings",
)


def night(seed: int = 7) -> Iterator[tuple[str, str]]:
    """Speakers and their lines, without end. The order is mentioned once, early on."""
    dice = random.Random(seed)
    for number in itertools.count():
        line = dice.choice(_LINES).format(thing=dice.choice(_THINGS), n=dice.randint(2, 9))
        yield f"member{dice.randint(1, 12)}", ORDER if number == 40 else line
