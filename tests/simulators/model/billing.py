"""What a request costs, worked out with nothing of Pith's."""

from dataclasses import dataclass
from decimal import Decimal

MILLION = 1_000_000


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens. Unless given, a read costs a tenth of input, and writes what the format charges."""

    input: float | str | Decimal
    output: float | str | Decimal
    cache_read: float | str | Decimal | None = None
    cache_write: float | str | Decimal | None = None
    cache_write_long: float | str | Decimal | None = None

    def of(self, request):
        def rate(given, times_input="1"):
            return Decimal(str(self.input)) * Decimal(times_input) if given is None else Decimal(str(given))

        long = "2.5" if request.format == "responses" else "2"
        return (
            (request.prompt_tokens - request.cached_tokens - request.written_tokens) * rate(self.input)
            + request.cached_tokens * rate(self.cache_read, "0.1")
            + (request.written_tokens - request.written_long_tokens) * rate(self.cache_write, "1.25")
            + request.written_long_tokens * rate(self.cache_write_long, long)
            + request.output_tokens * rate(self.output)
        ) / MILLION
