"""Piped input: each line is a message, sent once the one before is answered. Replies stay Markdown."""

import asyncio
import threading
from concurrent.futures import Future
from typing import TextIO

from gateway.domain.problem import Problem
from gateway.limits import MAX_CHARACTERS


class Pipe:
    def __init__(self, descriptor: int, output: TextIO) -> None:
        # Not sys.stdin: Python cannot close that at exit while a thread is reading it.
        self._input = open(descriptor, encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        self._output = output
        self._reading: asyncio.Future[str] | None = None
        self._listened_to = True

    async def read(self, answered: asyncio.Event) -> str | None:
        await answered.wait()
        if not self._listened_to:
            return None
        # A read outlives its cancellation, so that no line is lost.
        self._reading = self._reading or asyncio.wrap_future(self._read_in_thread())
        line = await asyncio.shield(self._reading)
        self._reading = None
        if len(line.rstrip("\n")) > MAX_CHARACTERS:
            raise Problem(f"A line of the input has more than {MAX_CHARACTERS:,} characters, the most for a message.")
        return line or None

    def show(self, text: str, activity: str) -> None:
        """What is printed to a pipe cannot be taken back, so only finished replies are."""

    async def write(self, markdown: str) -> None:
        try:
            await asyncio.to_thread(print, markdown, file=self._output, flush=True)
        except BrokenPipeError:
            self._listened_to = False

    def _read_in_thread(self) -> Future[str]:
        """A daemon thread, since one of the executor's would keep the process alive until the next line."""
        line: Future[str] = Future()

        def read() -> None:
            try:
                line.set_result(self._input.readline(MAX_CHARACTERS + 1))
            except OSError as error:
                line.set_exception(Problem(f"The input cannot be read: {error.strerror}."))

        threading.Thread(target=read, daemon=True).start()
        return line
