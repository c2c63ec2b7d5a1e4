"""Prices, windows and savings, from the table and from the settings."""

from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.settings.models import PriceSettings
from workers.models import lifetime, prices, savings
from workers.models.figures import dollars
from workers.models.protocol import Usage

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
SONNET = prices.stated(PriceSettings(input=2, output=10), lifetime.CLAUDE)
COUNTS = st.integers(0, 150_000)


@pytest.mark.parametrize(
    ("provider", "vendor", "name"),
    [
        ("anthropic", "anthropic", "claude-haiku-5-5"),
        ("openai", "openai", "gpt-6.3-astra"),
        ("gemini", "google", "gemini-3.1-pro-preview"),
        ("deepseek", "deepseek", "deepseek-flash"),
        ("openrouter", "openrouter", "anthropic/claude-sonnet-5.5"),
    ],
)
@given(plain=COUNTS, read=COUNTS, written=COUNTS, output=COUNTS)
def test_a_call_costs_what_the_price_table_itself_works_out(provider, vendor, name, plain, read, written, output):
    size = plain + read + written
    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=size, cache_read_tokens=read, cache_write_tokens=written, output_tokens=output),
        name,
        provider_id=vendor,
        genai_request_timestamp=NOW,
    )
    tariff = prices.look_up(provider, name, None).tariff(NOW)
    assert tariff.cost(Usage(size, read, written, 0, output)) == theirs.total_price


def test_the_window_of_a_large_gpt_is_what_its_prompt_may_hold():
    assert prices.look_up("openai", "gpt-6.3-astra", None).window == 922_000


def test_an_open_model_at_an_unknown_address_is_not_charged_as_if_it_were_hosted():
    for name in ("deepseek-r1", "gpt-oss-20b", "mistral-small"):
        assert prices.look_up("openai-compatible", name, "http://127.0.0.1:8080/v1").tariff(NOW) is None


def test_a_hosted_model_is_priced_behind_a_proxy_and_at_a_known_address():
    assert prices.look_up("openai-compatible", "Claude-Sonnet-5-5", "http://127.0.0.1:4000").tariff(NOW)
    assert prices.look_up("openai-compatible", "deepseek-flash", "https://api.deepseek.com/v1").tariff(NOW)


def test_a_listed_model_with_no_price_is_not_free():
    assert prices.look_up("gemini", "gemma-3", None).tariff(NOW) is None
    assert savings.settlement("done", Usage(input=100, output=5), None).cost is None


def test_the_providers_own_figure_goes_before_the_tariff():
    assert savings.settlement("done", Usage(input=100, cost=Decimal("0.5")), SONNET).cost == Decimal("0.5")


def test_an_uncompacted_history_could_not_have_outgrown_the_window():
    sent = Usage(input=20_000, cache_read=19_000, cache_write=1000)
    instead = savings.without_compaction(sent, removed=5_000_000, window=200_000, still_cached=200_000)
    assert (instead.input, instead.cache_read) == (200_000, 200_000)


def test_the_call_after_a_cut_counts_as_a_loss_because_it_rewrites_the_cache():
    sent = Usage(input=30_000, cache_write=30_000)
    instead = savings.without_compaction(sent, removed=50_000, window=200_000, still_cached=79_000)
    assert savings.settlement("done", sent, SONNET, uncompacted=instead).saved_by_compaction == Decimal("-0.0567")


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(None, "unknown"), (0, "$0.00"), (Decimal("0.00002"), "$0.000020"), (0.0123, "$0.0123"), (1234.5, "$1,234.50")],
)
def test_neither_an_unknown_nor_a_small_amount_looks_like_zero(amount, shown):
    assert dollars(amount) == shown
