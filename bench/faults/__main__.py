"""python -m bench.faults [full|short|soak] [--seed N] [--without SAFEGUARD]

Needs Linux, with `unshare`, `nsenter` and `ip`. Exits with 1 if the checker finds a violation.
"""

import argparse
import os
import signal
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median

import uvloop

from bench.faults import checker, network
from bench.faults.faults import LEAVE_PITH_RUNNING
from bench.faults.run import Plan, run
from bench.faults.safeguards import SAFEGUARDS

_QUICK = ("kill-worker", "kill-gateway", "empty-redis", "restart-postgres", "platform-drop", "model-cut")
PLANS = {
    "full": Plan(messages=10_000, chats=300, faults=310, seconds=780),
    "short": Plan(messages=120, chats=12, faults=12, seconds=6, kinds=_QUICK, slow_share=0.02),
    "soak": Plan(6000, chats=100, faults=60, seconds=1200, kinds=tuple(LEAVE_PITH_RUNNING), weighs_memory=True),
}


def report(history, verdict):
    kinds = Counter(fault.kind for fault in history.faults)
    print(
        f"{len(history.requests):,} requests and {len(history.chatter):,} other messages in {len(history.shown)} chats"
    )
    print(f"{len(history.faults)} faults: " + ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items())))
    print(f"{len(history.tool_calls):,} calls of a tool that changes something, {history.compactions:,} compactions")
    print(f"Telegram sends repeated because their outcome was unknown: {verdict.duplicates}")
    print(f"Requests answered with a notice that the model was out of reach: {verdict.told}")
    print(f"Previews left behind: {verdict.previews_left}")
    if resumed := verdict.resumed:
        print(
            f"Resumed after a death: {len(resumed)} sessions, median {median(resumed):.1f} s, worst {resumed[-1]:.1f} s"
        )
    for name, (early, late) in checker.memory(history).items():
        print(f"{name}: {early:.1f} MB in the second quarter, {late:.1f} MB in the last")
    for promise, cases in verdict.violations.items():
        print(f"VIOLATION, {promise}: {len(cases)}", *(f"    {case[:300]}" for case in cases[:5]), sep="\n")
    print("FAILED" if verdict.violations else "No violations.")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("plan", nargs="?", choices=PLANS, default="full")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", choices=SAFEGUARDS, help="patch a safeguard out, and run the faults that need it")
    parser.add_argument("--scale", type=float, default=1, help="multiply the messages, the faults and the time")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs and the database")
    arguments = parser.parse_args()
    if not network.is_isolated():
        os.execvp("unshare", network.isolated([sys.executable, "-m", "bench.faults", *sys.argv[1:]]))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A namespace's first process would ignore it.
    plan, scale = PLANS[arguments.plan], arguments.scale
    if without := arguments.without:
        kinds = SAFEGUARDS[without][1]
        count = 20 if kinds == ("platform-drop",) else 3
        plan = Plan(200, 60, count, seconds=15, kinds=kinds, slow_share=0.5, tool_seconds=4, without=without)
    plan = replace(
        plan, messages=round(plan.messages * scale), faults=round(plan.faults * scale), seconds=plan.seconds * scale
    )
    if arguments.keep:
        arguments.keep.mkdir(parents=True)
    with (
        nullcontext(arguments.keep) if arguments.keep else tempfile.TemporaryDirectory(prefix="pith-faults-") as folder
    ):
        history = uvloop.run(run(plan, arguments.seed, Path(folder).absolute()))
    verdict = checker.check(history)
    report(history, verdict)
    return 1 if verdict.violations else 0


sys.exit(main())
