"""What the `auto` cache lifetime costs beside each fixed one, by the model simulator's own bill.

    python -m bench.cache_lifetime [--turns 300] [--seeds 3] [--first-seed 0] [--provider anthropic]

Each chat is played three times, with the same messages and pauses on the simulator's clock.
"""

import argparse
import asyncio
import logging
import math
import random
import tempfile
from pathlib import Path

import structlog

from gateway.store.database import Database
from gateway.store.migrate import migrate
from pith.services import private_services
from tests.simulators.model import ModelSimulator, Price, Say
from tests.talk import Talk, models_at, words

MINUTE, HOUR = 60, 3600
MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol"}
PRICE = Price(input=2, output=10, cache_read="0.1")
CUT_AT = 60_000

# Each pause is drawn from one of these log-normal kinds: (how often, median in seconds).
AT_WORK = ((0.96, 40), (0.03, 12 * MINUTE), (0.01, 14 * HOUR))
THROUGH_THE_DAY = ((0.65, 45), (0.25, 20 * MINUTE), (0.07, 3 * HOUR), (0.03, 10 * HOUR))
DAILY_VISIT = ((0.85, 40), (0.15, 23 * HOUR))
HABITS = {
    "steady work": [AT_WORK],
    "on and off all day": [THROUGH_THE_DAY],
    "a busy group": [((0.5, 90), (0.48, 8 * MINUTE), (0.02, 7 * HOUR))],
    "one visit a day": [DAILY_VISIT],
    "a question now and then": [((0.3, 60), (0.2, 30 * MINUTE), (0.5, 5 * HOUR))],
    "all day, then one visit a day": [THROUGH_THE_DAY, DAILY_VISIT],
}


def schedule(habits, turns, seed):
    """For each turn: the pause before it, the sizes of the message and the reply, and whether it uses a tool."""
    dice = random.Random(seed)

    def around(median, spread):
        return dice.lognormvariate(math.log(median), spread)

    for turn in range(turns):
        weights, medians = zip(*habits[turn * len(habits) // turns], strict=True)
        pause = around(dice.choices(medians, weights)[0], 0.7)
        yield pause, int(around(40, 1)) + 1, int(around(180, 0.7)) + 1, dice.random() < 0.2


async def bill(db, provider, lifetime, turns, chat):
    name = MODELS[provider]
    model = {"provider": provider, "name": name, "cache_lifetime": lifetime}
    async with (
        ModelSimulator(prices={name: PRICE}, keep_bodies=False) as sim,
        models_at(sim, db, model, spending={"daily_usd": None}) as models,
    ):
        talk, script = await Talk.begin(models, db, chat), []
        sim.respond = lambda request: script.pop(0)
        for number, (pause, asked, answered, uses_tool) in enumerate(turns):
            sim.advance(pause)
            script += [Say(calls=[("look", {})])] * uses_tool + [Say(words(answered))]
            await talk.say(f"{number}{words(asked)}")
            if talk.session.tokens > CUT_AT:
                talk.cut(keep=40)
        assert not sim.refused, sim.refused
        return float(sim.bill[name])


async def main(url, options):
    await migrate(url)
    print("| Pauses | short | long | auto | auto over the cheaper: mean | worst |\n|---|---|---|---|---|---|")
    async with Database.open(url) as db:
        for title, habits in HABITS.items():
            runs = []
            for seed in range(options.first_seed, options.first_seed + options.seeds):
                turns = list(schedule(habits, options.turns, seed))
                lifetimes = ("5m", "1h", "auto")
                runs.append([await bill(db, options.provider, one, turns, f"{title}{seed}{one}") for one in lifetimes])
            means = " | ".join(f"${sum(column) / len(runs):.2f}" for column in zip(*runs, strict=True))
            over = [auto / min(short, long) - 1 for short, long, auto in runs]
            print(f"| {title} | {means} | {sum(over) / len(over):+.1%} | {max(over):+.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--provider", choices=MODELS, default="anthropic")
    arguments = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with tempfile.TemporaryDirectory() as home, private_services(Path(home), None, None, durable=False) as urls:
        asyncio.run(main(urls.database, arguments))
