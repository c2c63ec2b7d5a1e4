"""The command: install, run every trial, and report."""

import argparse
import json
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from operator import itemgetter

from rich.console import Console

from bench import peers
from bench.peers import clock, install, report, trial
from bench.peers.report import Results
from bench.peers.systems import CHECKOUT, SYSTEMS
from bench.peers.workloads import WORKLOADS, Figures
from gateway.domain.problem import Problem

RESULTS = CHECKOUT / "bench/results"
ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m bench.peers", description=peers.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=WORKLOADS, action="append", help="a workload; may be repeated")
    parser.add_argument("--systems", type=_systems, default=list(SYSTEMS), help=",".join(SYSTEMS))
    parser.add_argument("--keep", action="store_true", help="keep each trial's home and logs")
    options = parser.parse_args()
    workloads = [name for name in WORKLOADS if name in (options.only or WORKLOADS)]

    clock.library()
    paths = {system: install.install(system) for system in options.systems}
    machine = {"cores": os.cpu_count(), "load_before": os.getloadavg()[0], "python": platform.python_version()}
    results = _measure(workloads, paths, keep=options.keep)

    console = Console(width=120, markup=False, highlight=False)
    for workload, by_system in results.items():
        console.print("", report.table(workload, by_system))
    print("\nnanobot cannot listen to a group." if "nanobot" in paths and "group" in workloads else "")
    if "nanobot" in paths and "plain" in workloads:
        print("nanobot's two-hourly dream is on a timer that pauses do not move, so its bill is lower than in life.")
    _save(results, machine, compared=len(paths) == len(SYSTEMS))
    _tell_failures(results)


def _tell_failures(results: Results) -> None:
    """That a peer cannot keep up with a group is a finding. Any other failure spoils the run."""
    spoilt = False
    for workload, by_system in results.items():
        for system, figures in by_system.items():
            if "failed" in figures:
                print(f"{SYSTEMS[system].title} FAILED in {workload}: {figures['failed']}")
                spoilt |= system == "pith" or not WORKLOADS[workload].needs_group
    if spoilt:
        raise Problem("The run is incomplete.")


def _systems(listed: str) -> list[str]:
    names = [name.strip().lower() for name in listed.split(",")]
    if unknown := [name for name in names if name not in SYSTEMS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(SYSTEMS)}")
    return [name for name in SYSTEMS if name in names]


def _measure(workloads: list[str], paths: dict[str, str], *, keep: bool) -> Results:
    trials = [(w, s) for w in workloads for s in paths if SYSTEMS[s].hears_groups or not WORKLOADS[w].needs_group]
    results: Results = {workload: {s: {} for w, s in trials if w == workload} for workload, _ in trials}

    def run(workload: str, system: str) -> Figures:
        results[workload][system] = figures = trial.run(workload, system, paths[system], keep=keep)
        print(f"{workload}, {system}: {figures.get('failed', 'done')}", flush=True)
        return figures

    for workload, by_system in results.items():
        if WORKLOADS[workload].timed:
            by = WORKLOADS[workload].median_by
            rounds = [{system: run(workload, system) for system in by_system} for _ in range(ROUNDS if by else 1)]
            by_system |= {system: _median([each[system] for each in rounds], by) for system in by_system if by}
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda pair: run(*pair), (pair for pair in trials if not WORKLOADS[pair[0]].timed)))
    return results


def _median(rounds: list[Figures], by: str) -> Figures:
    if failed := [figures for figures in rounds if "failed" in figures]:
        return failed[0]
    return sorted(rounds, key=itemgetter(by))[len(rounds) // 2] | {"rounds": [figures[by] for figures in rounds]}


def _save(results: Results, machine: dict[str, object], *, compared: bool) -> None:
    """Only a run of all three systems replaces a workload's published figures and charts."""
    folder = RESULTS if compared else install.CACHE
    folder.mkdir(parents=True, exist_ok=True)
    about = {"date": f"{datetime.now(UTC):%Y-%m-%d}", "machine": machine, "versions": install.VERSIONS}
    for workload, by_system in results.items():
        (folder / f"peers-{workload}.json").write_text(json.dumps(about | {"figures": by_system}) + "\n")
    if compared:
        report.draw(results, CHECKOUT / "docs/images")
    print(f"The figures are in {folder}.")


if __name__ == "__main__":
    try:
        main()
    except Problem as problem:
        sys.exit(str(problem))
