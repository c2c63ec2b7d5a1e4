"""Line and bar charts as SVG text, light and dark, fit to stand in a page or in a file of their own.

line_chart("Prompt size", [Series("Pith", [(1, 900), (2, 1400)])], markers=[Marker(2, "1")])
bar_chart("Cost", [Bar("Mon", 0.4), Bar("Tue", 0.7)], y_text=lambda usd: f"${usd:.2f}")
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

Format = Callable[[float], str]

STYLE = """
.chart{--paper:#fff;--ink:#1c2024;--faint:#646b75;--rule:#e7e9ec;--mark:#c2410c;
--s0:#4f5bd5;--s1:#0d9488;--s2:#db2777;--s3:#a16207;--s4:#64748b;font:12px Inter,system-ui,sans-serif}
@media(prefers-color-scheme:dark){.chart{--paper:#181b20;--ink:#e8eaed;--faint:#98a0ab;--rule:#2a2f37;--mark:#fb923c;
--s0:#8f9bff;--s1:#2dd4bf;--s2:#f472b6;--s3:#facc15;--s4:#94a3b8}}
.chart .paper{fill:var(--paper)}.chart text{fill:var(--faint)}.chart .rule{stroke:var(--rule)}
.chart .title{fill:var(--ink);font-size:14px;font-weight:600}
.chart .s0{color:var(--s0)}.chart .s1{color:var(--s1)}.chart .s2{color:var(--s2)}
.chart .s3{color:var(--s3)}.chart .s4{color:var(--s4)}
.chart .line{fill:none;stroke:currentColor;stroke-width:1.75;stroke-linejoin:round;stroke-linecap:round}
.chart .solid{fill:currentColor}.chart .area{fill:currentColor;opacity:.12}.chart .solid:hover{opacity:.7}
.chart .level{stroke:var(--faint);stroke-dasharray:5 4}
.chart .halo{paint-order:stroke;stroke:var(--paper);stroke-width:4}
.chart .marker line{stroke:var(--mark);stroke-dasharray:2 3;opacity:.7}.chart .marker rect{fill:var(--mark)}
.chart .marker text{fill:var(--paper);font-size:11px;font-weight:600}
"""
"""Every chart carries it, so a page's content security policy must allow its hash."""

_COLOURS = 5
_LETTER = 6.6
"""The usual width of one, in pixels. Nothing here can measure text."""


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    """In the order of x. No y is below zero."""
    filled: bool = False


@dataclass(frozen=True, slots=True)
class Marker:
    """An event: an upright line under a badge."""

    x: float
    label: str = ""
    hint: str = ""
    link: str = ""


@dataclass(frozen=True, slots=True)
class Level:
    """A limit: a dashed line across."""

    y: float
    label: str


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: float
    hint: str = ""


def short(number: float) -> str:
    """1500 is 1.5K."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "K")):
        if abs(number) >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def line_chart(
    title: str,
    series: Sequence[Series],
    *,
    markers: Sequence[Marker] = (),
    levels: Sequence[Level] = (),
    x_ticks: Sequence[float] | None = None,
    x_text: Format = short,
    y_text: Format = short,
    size: tuple[int, int] = (880, 340),
) -> str:
    xs = [x for line in series for x, _ in line.points] + [marker.x for marker in markers] or [0]
    ys = [y for line in series for _, y in line.points] + [level.y for level in levels]
    first, last = (min(xs), max(xs)) if min(xs) < max(xs) else (xs[0] - 1, xs[0] + 1)
    frame = _Frame(size, 68 if markers else 48, first, last, _ticks(0, max(ys, default=0) or 1))
    ticks = [x for x in (_ticks(first, last) if x_ticks is None else x_ticks) if first <= x <= last]
    return frame.around(
        title,
        y_text,
        *(frame.foot(x, x_text(x)) for x in ticks),
        *(_line(frame, line, number % _COLOURS) for number, line in enumerate(series)),
        *(_level(frame, level) for level in levels),
        *(_marker(frame, marker) for marker in markers),
        *(_legend(frame, series) if len(series) > 1 else ()),
    )


def bar_chart(
    title: str,
    bars: Sequence[Bar],
    *,
    y_text: Format = short,
    y_max: float = 0,
    colour: int = 0,
    size: tuple[int, int] = (880, 300),
) -> str:
    """The axis reaches at least `y_max`. Where the labels would collide, only some are written."""
    highest = max([y_max, *(bar.value for bar in bars)]) or 1
    frame = _Frame(size, 48, -0.5, max(len(bars), 1) - 0.5, _ticks(0, highest))
    slot = frame.x(1) - frame.x(0)
    width = min(slot * 0.72, 72)
    every = math.ceil((max((len(bar.label) for bar in bars), default=0) * _LETTER + 14) / slot)
    shapes = []
    for place, bar in enumerate(bars):
        top = frame.y(bar.value)
        shapes.append(
            f'<rect class="solid s{colour % _COLOURS}" x="{frame.x(place) - width / 2:.1f}" y="{top:.1f}" rx="2" '
            f'width="{width:.1f}" height="{frame.y(0) - top:.1f}">'
            f"<title>{escape(bar.hint or f'{bar.label}: {y_text(bar.value)}')}</title></rect>"
        )
        if (len(bars) - 1 - place) % every == 0:
            shapes.append(frame.foot(place, bar.label))
        if slot > 60:
            shapes.append(_text(frame.x(place), top - 6, y_text(bar.value), "middle", "halo"))
    return frame.around(title, y_text, *shapes)


@dataclass(frozen=True, slots=True)
class _Frame:
    """The axes, and where a value falls between them."""

    size: tuple[int, int]
    top: int
    first: float
    last: float
    y_ticks: Sequence[float]
    left: int = 62

    @property
    def right(self) -> int:
        return self.size[0] - 26

    def x(self, value: float) -> float:
        return self.left + (value - self.first) / (self.last - self.first) * (self.right - self.left)

    def y(self, value: float) -> float:
        bottom = self.size[1] - 36
        return bottom - value / self.y_ticks[-1] * (bottom - self.top)

    def foot(self, x: float, label: str) -> str:
        return _text(self.x(x), self.y(0) + 20, label, "middle")

    def across(self, y: float, kind: str) -> str:
        return f'<path class="{kind}" d="M{self.left} {self.y(y):.1f}H{self.right}"/>'

    def around(self, title: str, y_text: Format, *shapes: str) -> str:
        width, height = self.size
        grid = (self.across(y, "rule") + _text(self.left - 8, self.y(y) + 4, y_text(y), "end") for y in self.y_ticks)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="group" aria-label="{escape(title)}"><style>{STYLE}</style>'
            f'<rect class="paper" width="{width}" height="{height}" rx="10"/>'
            f"{_text(18, 28, title, 'start', 'title')}{''.join(grid)}{''.join(shapes)}</svg>"
        )


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers, the last of them at or above `high`."""
    rough = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    return [step * n for n in range(math.ceil(low / step), math.ceil(high / step - 1e-9) + 1)]


def _text(x: float, y: float, text: str, anchor: str, kind: str = "") -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _line(frame: _Frame, series: Series, colour: int) -> str:
    if not series.points:
        return ""
    spots = [(frame.x(x), frame.y(y)) for x, y in series.points]
    if len(spots) == 1:
        return f'<circle class="solid s{colour}" cx="{spots[0][0]:.1f}" cy="{spots[0][1]:.1f}" r="3"/>'
    path = "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in spots)
    area = f'<path class="area s{colour}" d="{path}V{frame.y(0):.1f}H{spots[0][0]:.1f}Z"/>' if series.filled else ""
    return f'{area}<path class="line s{colour}" d="{path}"/>'


def _level(frame: _Frame, level: Level) -> str:
    return frame.across(level.y, "level") + _text(frame.left + 6, frame.y(level.y) - 6, level.label, "start", "halo")


def _marker(frame: _Frame, marker: Marker) -> str:
    x, width = frame.x(marker.x), max(18, len(marker.label) * _LETTER + 10)
    shape = f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{frame.top - 6}" y2="{frame.y(0):.1f}"/>'
    if marker.label:
        shape += f'<rect x="{x - width / 2:.1f}" y="{frame.top - 24}" width="{width:.1f}" height="18" rx="9"/>'
        shape += _text(x, frame.top - 11, marker.label, "middle")
    group = f'<g class="marker"><title>{escape(marker.hint)}</title>{shape}</g>'
    return f'<a href="{escape(marker.link)}">{group}</a>' if marker.link else group


def _legend(frame: _Frame, series: Sequence[Series]) -> Iterator[str]:
    x = float(frame.right)
    for number, line in reversed(list(enumerate(series))):
        x -= len(line.name) * _LETTER
        yield f'<circle class="solid s{number % _COLOURS}" cx="{x - 10:.1f}" cy="24" r="4"/>'
        yield _text(x, 28, line.name, "start")
        x -= 28
