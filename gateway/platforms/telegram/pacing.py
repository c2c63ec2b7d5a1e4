"""The share of Telegram's rate limits that typing and previews may use.

Telegram allows about one message a second in a chat, 20 a minute in a group and 30 a second in all, edits included.
"""

from gateway.domain.chat import Address
from gateway.platforms.pacing import Budget, Pace

_OVERALL = Pace(0.1, burst=10)
_PRIVATE = Pace(1.0)
_SHARED = Pace(6.0, burst=2)
_TYPING = Pace(4.0)  # It shows for five seconds.


class Pacing:
    def __init__(self) -> None:
        self._budget = Budget(_OVERALL)

    def allows_typing(self, address: Address) -> bool:
        return self._budget.take((address.chat, address.thread), _TYPING)

    def allows_preview(self, address: Address) -> bool:
        return self._budget.take(address.chat, _pace(address))

    def count_reply(self, address: Address) -> None:
        self._budget.spend(address.chat, _pace(address))

    def pause(self, address: Address, seconds: float) -> None:
        self._budget.pause(address.chat, _pace(address), seconds)
        self._budget.pause((address.chat, address.thread), _TYPING, seconds)


def _pace(address: Address) -> Pace:
    return _SHARED if address.shared else _PRIVATE
