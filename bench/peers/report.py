"""The figures as a table and as charts."""

from collections.abc import Iterator
from pathlib import Path

from rich.table import Table

from bench.peers.systems import SYSTEMS
from bench.peers.workloads import WORKLOADS, Figures
from pith.charts import Bar, Series, bar_chart, line_chart

Results = dict[str, dict[str, Figures]]
"""By workload, then by system."""

_ROWS = {
    "bill": ("bill", "${:.3f}"),
    "bill_by_part": ("", "${:.3f}"),
    "summary_calls": ("summary calls", "{}"),
    "side_calls": ("side calls", "{}"),
    "mean_prompt": ("mean prompt, tokens", "{:,.0f}"),
    "share_cached": ("share cached", "{:.0%}"),
    "longest_wait_s": ("longest wait", "{:.1f} s"),
    "results_whole": ("results shown whole", "{} of 75"),
    "identifiers": ("identifiers in the prompt", "{} of 20"),
    "last_ten_shown": ("last ten messages in the prompt", "{:.0%}"),
    "added_ms": ("added latency, median", "{:.0f} ms"),
    "inward_ms": ("  before the model", "{:.0f} ms"),
    "added_p90_ms": ("added latency, 90th percentile", "{:.0f} ms"),
    "prompt": ("median prompt, tokens", "{:,.0f}"),
    "first_prompt": ("first prompt, tokens", "{:,}"),
    "turns_a_second": ("turns a second", "{:.1f}"),
    "resent": ("messages dropped and sent again", "{}"),
    "cpu_ms": ("CPU a turn", "{:.1f} ms"),
    "cpu_by_program": ("", "{:.1f} ms"),
    "simulators_cpu_ms": ("simulators' CPU a turn", "{:.1f} ms"),
    "memory_mb": ("memory afterwards", "{:.0f} MB"),
    "memory_by_program": ("", "{:.0f} MB"),
    "restart_s": ("restart to ready", "{:.2f} s"),
    "restart_to_reply_s": ("restart to first reply", "{:.2f} s"),
    "trial_s": ("the trial took", "{:.0f} s"),
    "simulators_cpu_s": ("simulators' CPU in all", "{:.0f} s"),
}
_CHARTS = {
    "long": ("bill",),
    "plain": ("bill",),
    "group": ("bill",),
    "short": ("bill",),
    "latency": ("added_ms", "memory_mb", "restart_s"),
    "latency-70k": ("added_ms",),
    "throughput": ("turns_a_second", "cpu_ms"),
}


def table(workload: str, by_system: dict[str, Figures]) -> Table:
    """The last column is Pith's figure as a multiple of the best peer's."""
    shown = Table(WORKLOADS[workload].title, box=None, padding=(0, 2))
    for heading in (*(SYSTEMS[system].title for system in by_system), "Pith / best peer"):
        shown.add_column(heading, justify="right")
    if any("failed" in figures for figures in by_system.values()):
        shown.add_row("", *("FAILED" if "failed" in figures else "" for figures in by_system.values()))
    for key, (label, form) in _ROWS.items():
        values = {system: figures[key] for system, figures in by_system.items() if key in figures}
        if not values or (key == "longest_wait_s" and not WORKLOADS[workload].timed):
            continue
        if label:
            cells = (form.format(values[system]) if system in values else "" for system in by_system)
            shown.add_row(label, *cells, _ratio(key, values) if key in _CHARTS[workload] else "")
            continue
        for part in dict.fromkeys(part for parts in values.values() for part in parts):
            amounts = (values.get(system, {}).get(part) for system in by_system)
            shown.add_row(f"  {part}", *("" if amount is None else form.format(amount) for amount in amounts))
    return shown


def draw(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for workload, by_system in results.items():
        for name, chart in _charts(workload, by_system):
            (folder / f"peers-{workload}-{name.replace('_', '-')}.svg").write_text(chart)


def _charts(workload: str, by_system: dict[str, Figures]) -> Iterator[tuple[str, str]]:
    title = WORKLOADS[workload].title
    done = {SYSTEMS[system].title: figures for system, figures in by_system.items() if "failed" not in figures}
    for key in _CHARTS[workload]:
        label, form = _ROWS[key]
        bars = [Bar(system, figures[key]) for system, figures in done.items()]
        yield key, bar_chart(f"{title}: {label}", bars, y_text=form.format, size=(430, 260))
    if "bill" in _CHARTS[workload]:
        lines = [Series(system, list(enumerate(figures["prompts"], 1))) for system, figures in done.items()]
        yield "prompts", line_chart(f"{title}: tokens in the prompt at each turn", lines)


def _ratio(key: str, values: dict[str, float]) -> str:
    peers = [value for system, value in values.items() if system != "pith"]
    if "pith" not in values or not peers:
        return ""
    return f"{values['pith'] / (max(peers) if key == 'turns_a_second' else min(peers)):.2f}"
