"""The `pith` command. Each subcommand is a module here, imported only when it is run."""

import io
import os
import signal
import sys
from difflib import get_close_matches
from typing import Annotated, Literal

from cyclopts import App, Parameter

from gateway.domain.problem import Problem


def _version() -> str:
    from importlib.metadata import version

    return f"pith {version('pith-gateway')}"


app = App(
    name="pith",
    help="A Telegram and Discord assistant for conversations that never end.",
    version=_version,
)

for name, target, summary in (
    ("up", "serve:up", "Run everything: the gateway and every worker."),
    ("gateway", "serve:gateway", "Run the platforms' adapters alone."),
    ("worker", "serve:worker", "Run worker roles alone."),
    ("health", "health:health", "Exit with 0 if a Pith process on this machine is live."),
    ("chat", "chat:chat", "Talk to Pith in the terminal."),
    ("demo", "demo:demo", "Watch a group chat swell and be compacted, with no key or network."),
    ("config", "config:app", "Show and change the settings."),
    ("access", "access:app", "Show and change who may use the bot."),
    ("docs", "docs:app", "Manage the documents that the agent can search."),
    ("skills", "skills:app", "Manage the skills."),
    ("sessions", "sessions:app", "List, show, export, import, compress and delete sessions."),
    ("inbox", "inbox:app", "See and retry messages that were set aside."),
    ("eval", "evaluate:app", "Measure what your own set-up still knows after compaction."),
    ("setup", "setup:setup", "Answer a few questions, and end at a working bot."),
    ("doctor", "doctor:doctor", "Check the set-up, and give the fix for each failure."),
    ("status", "status:status", "Show the workers, the queues and the oldest waiting message."),
    ("backup", "backup:backup", "Write everything to one file."),
    ("restore", "backup:restore", "Bring a backup back."),
    ("update", "update:update", "Install the newest Pith, backing up the database before migrating it."),
    ("insights", "insights:insights", "Show what was spent, by day, chat, model and purpose."),
):
    app.command(f"pith.cli.{target}", name=name, help=summary)


@app.command
def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes pith's commands in a shell."""
    print(app.generate_completion(shell=shell))


@app.default
def start(*unknown: Annotated[str, Parameter(show=False)]) -> None:
    if unknown == ("help",):
        app.help_print([])
        return
    if unknown:
        nearest = "".join(f" Did you mean `pith {name}`?" for name in get_close_matches(unknown[0], list(app), n=1))
        raise Problem(f"There is no command {unknown[0]!r}.{nearest} `pith --help` lists them.")

    from pith.cli.first_run import up_or_demo

    up_or_demo()


def main() -> None:
    os.umask(0o077)  # whatever Pith writes is private to its owner
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts an idle thread for each core
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # Here, where a closed pipe can be caught, and not as Python exits.
    except Problem as problem:
        sys.exit(str(problem))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
