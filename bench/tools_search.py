"""How often `find_tools` has the right tool among its five.

    python -m bench.tools_search FOLDER [--misses]

FOLDER holds a file SERVER.json for each server: its answer to `tools/list`. docs/tools.md names the servers.
The ranking and its synonyms were tuned on tuning.tsv. held_out.tsv was written afterwards, and must stay unused
for tuning.
"""

import argparse
import json
import math
import time
from pathlib import Path

from workers.tools.specs import describe
from workers.tools.tool_search import HITS, best

REQUESTS = Path(__file__).with_name("tool_requests")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the misses of the tuning set")
    options = parser.parse_args()
    specs = tuple(
        describe(f"mcp__{path.stem}__{tool['name']}", tool.get("description", ""), tool["inputSchema"])
        for path in sorted(options.folder.glob("*.json"))
        for tool in json.loads(path.read_text())["tools"]
    )
    started = time.perf_counter()
    best(specs, "warm up")
    print(f"{len(specs)} tools, indexed in {1000 * (time.perf_counter() - started):.0f} ms")
    for title, name, column in (
        ("tuning set, users' words", "tuning", 1),
        ("held out, users' words", "held_out", 1),
        ("held out, a model's queries", "held_out", 2),
    ):
        lines = (REQUESTS / f"{name}.tsv").read_text().splitlines()
        cases = [line.split("\t") for line in lines if not line.startswith("#")]
        started = time.perf_counter()
        ranks = [rank(specs, case[0], case[column]) for case in cases]
        each = 1000 * (time.perf_counter() - started) / len(cases)
        first, shown, named = (sum(place < limit for place in ranks) for limit in (1, HITS, math.inf))
        print(f"{title}: of {len(cases)}, {first} first, {shown} in five, {named} at least named; {each:.1f} ms each")
        if options.misses and name == "tuning":
            print(*(case for case, place in zip(cases, ranks, strict=True) if place >= HITS), sep="\n")


def rank(specs, labels, query):
    right = {f"mcp__{label.replace('/', '__')}" for label in labels.split()}
    assert right <= {spec.name for spec in specs}, f"{labels} is not among the tools"
    return next((place for place, spec in enumerate(best(specs, query)) if spec.name in right), math.inf)


if __name__ == "__main__":
    main()
