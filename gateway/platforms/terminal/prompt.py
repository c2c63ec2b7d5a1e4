"""A person at a terminal. The prompt stays open during a turn, and the reply streams in above it."""

import asyncio
import re
import textwrap
from collections.abc import Sequence

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.application import in_terminal
from prompt_toolkit.application.current import set_app
from prompt_toolkit.completion import ConditionalCompleter, WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from gateway.domain.command import Command
from gateway.platforms.terminal.text import inert

_PROMPT = "you › "
_MOST_RENDERED = 50_000
"""A longer reply is printed as it was written, since laying it out would take seconds."""

# Rich drops whatever it reads as HTML, such as the <T> of List<T>.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class Prompt:
    def __init__(self, commands: Sequence[Command], session: str) -> None:
        menu = {f"/{command.name}": command.description for command in commands if command.listed}
        names = WordCompleter(list(menu), meta_dict=menu, pattern=re.compile(r"\S+"), sentence=True)
        self._prompt: PromptSession[str] = PromptSession(
            self._above_the_cursor,
            completer=ConditionalCompleter(names, Condition(lambda: self._typed.startswith("/"))),
            erase_when_done=True,
            reserve_space_for_menu=4,
        )
        self._console = Console(highlight=False)
        self._greeting = f"Session {session}. /help lists the commands, Ctrl-C stops a turn and Ctrl-D leaves."
        self._text = self._activity = ""

    async def read(self, answered: asyncio.Event) -> str | None:
        if self._greeting:
            self._console.print(Text(self._greeting, style="dim"), end="\n\n")
            self._greeting = ""
        try:
            line = await self._prompt.prompt_async(default=self._typed, handle_sigint=False)
        except EOFError:
            return None
        except KeyboardInterrupt:
            if not self._typed and answered.is_set():
                return None
            line = "" if self._typed else "/stop"
        self._prompt.default_buffer.reset()
        if line.strip():
            self._console.print(Text.assemble((_PROMPT, "bold"), inert(line)), end="\n\n")
        return line

    def show(self, text: str, activity: str) -> None:
        self._text, self._activity = text, activity
        self._prompt.app.invalidate()

    async def write(self, markdown: str) -> None:
        rendered = await asyncio.to_thread(self._render, markdown) if len(markdown) <= _MOST_RENDERED else markdown
        with set_app(self._prompt.app):
            async with in_terminal():
                print(rendered.rstrip("\n"), end="\n\n", file=self._console.file, flush=True)

    @property
    def _typed(self) -> str:
        return self._prompt.default_buffer.text

    def _render(self, text: str) -> str:
        markdown = Markdown("", hyperlinks=False)  # A link's address shows, so it cannot pass for another.
        markdown.parsed = _PARSER.parse(text)
        with self._console.capture() as capture:
            self._console.print(markdown)
        return capture.get()

    def _above_the_cursor(self) -> StyleAndTextTuples:
        """As much of the turn's end as fits, since what scrolls off the screen could not be redrawn."""
        width, height = self._console.size
        rows = max(height - 8, 1)
        lines = self._text[-rows * width :].splitlines()
        wrapped = [row for line in lines for row in textwrap.wrap(line, max(width - 1, 1)) or [""]]
        streamed = "".join(f"{row}\n" for row in wrapped[-rows:])
        return [("", streamed), ("italic ansibrightblack", self._activity and f"{self._activity}\n"), ("bold", _PROMPT)]
