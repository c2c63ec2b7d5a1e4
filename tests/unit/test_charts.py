from xml.etree import ElementTree

import pytest

from pith.charts import Bar, Level, Marker, Series, bar_chart, line_chart, short

TEXT = '<b>&"'


def test_every_label_stays_text():
    series = [Series(TEXT, [(0, 1), (1, 2)]), Series("other", [])]
    line = line_chart(TEXT, series, markers=[Marker(1, TEXT, TEXT, TEXT)], levels=[Level(1, TEXT)])
    assert list(ElementTree.fromstring(line).itertext()).count(TEXT) == 5
    assert list(ElementTree.fromstring(bar_chart(TEXT, [Bar(TEXT, 1, TEXT)])).itertext()).count(TEXT) == 3


@pytest.mark.parametrize("scale", [1e-7, 0.3, 1, 7, 1e12])
def test_bars_are_in_proportion_and_inside_the_picture(scale):
    chart = ElementTree.fromstring(bar_chart("", [Bar("", value * scale) for value in (0, 1, 3)]))
    none, low, high = chart.findall("{*}rect[@class='solid s0']")
    assert float(none.get("height")) == 0
    assert float(high.get("height")) == pytest.approx(3 * float(low.get("height")), abs=0.3)
    assert 0 < float(high.get("y")) < float(chart.get("height")) / 2


def test_a_single_point_is_a_dot():
    assert ElementTree.fromstring(line_chart("", [Series("", [(5, 0)])])).find("{*}circle") is not None


def test_numbers_are_shortened_without_an_exponent():
    assert [short(n) for n in (0, 999, 999.7, 1500, 999_999, 2.5e9)] == ["0", "999", "1K", "1.5K", "1M", "2.5B"]
