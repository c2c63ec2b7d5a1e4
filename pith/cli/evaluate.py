"""`pith eval`: measure the operator's own set-up."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter, validators

from gateway.domain.problem import Problem
from pith.cli.options import Flag

if TYPE_CHECKING:
    from gateway.ground import Ground

app = App(name="eval", help="Measure what your own set-up still knows after compaction.")

ASK_ABOVE_USD = 1
ASK_ABOVE_TOKENS = 2_000_000
"""Where the price is unknown."""


@app.command
def recall(
    *,
    engine: Annotated[
        tuple[Literal["summary", "trim", "claude", "all"], ...],
        Parameter(negative=(), consume_multiple=True, show_default=False),
    ] = (),
    facts: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=192))] = 16,
    compactions: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100))] = 3,
    source: Annotated[Path | None, Parameter(name="--from")] = None,
    seed: int = 1,
    yes: Flag = False,
    json: Flag = False,
) -> None:
    """Plant facts in a conversation, compact it with your settings and models, ask for them, and score the answers.

    Parameters
    ----------
    engine
        Which to try, or several to compare. By default, compression.engine.
    facts
        How many to plant. Each is one question.
    compactions
        Make up enough talk for this many. The facts alone may fill more on a small window.
    source
        Plant them in this conversation instead: any file that `pith sessions import` reads.
    seed
        The same seed gives the same facts and talk.
    yes
        Do not ask first, even if it may cost over a dollar.
    json
        Print the scores and every answer as JSON.
    """
    import asyncio
    import signal

    from rich.console import Console
    from rich.progress import Progress

    from pith.dialogue import require_yes
    from pith.evaluation import plan as plans
    from pith.evaluation import report
    from pith.printing import log_warnings, print_json
    from pith.sessions import reading
    from pith.wiring import on_ground

    given = reading.read(source).lines if source else None
    options = plans.Options(engine, facts, compactions, seed, given)

    async def run(ground: "Ground") -> None:
        log_warnings(ground.config)
        plan = await plans.make(ground, options)
        print(report.announcement(plan), end="\n\n", file=sys.stderr)
        usd, tokens = plan.estimate.usd, plan.estimate.tokens
        if not yes and (tokens > ASK_ABOVE_TOKENS if usd is None else usd > ASK_ABOVE_USD):
            require_yes("Go ahead?")

        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=plan.steps, completed=-1)
            work = asyncio.create_task(
                plans.carry_out(ground, plan, lambda step: bar.update(task, description=step, advance=1))
            )
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, work.cancel)
            try:
                trials = await work
            except asyncio.CancelledError:
                raise Problem("Stopped. What it had spent is in `pith insights`.") from None
        if json:
            print_json(report.as_json(plan, trials))
        else:
            report.show(trials)

    on_ground(run)
