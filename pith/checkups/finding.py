"""What a check found, and how it is printed."""

from dataclasses import dataclass
from typing import Literal

from rich.console import Console
from rich.text import Text

from pith.printing import one_line

Verdict = Literal["ok", "warning", "failed", "skipped"]

_STYLES: dict[Verdict, str] = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    verdict: Verdict
    detail: str
    fix: str = ""

    def show(self) -> None:
        console = Console(highlight=False, soft_wrap=True)
        # A bot's name and a server's error are other people's text.
        detail = one_line(self.detail, 2000)
        console.print(
            Text.assemble((f"{self.verdict:<9}", _STYLES[self.verdict]), (f"{self.check:<14}", "bold"), detail)
        )
        if self.fix:
            console.print(Text.assemble(" " * 23, ("Fix: ", "bold"), self.fix))
