"""From our token counts to the provider's, by what it last reported."""

from dataclasses import dataclass

from gateway.domain.session import Measure

# A provider's fixed overhead would make a small prompt's ratio wild. This much is added to both sides.
_STEADYING = 1000


@dataclass(frozen=True, slots=True)
class Gauge:
    ratio: float = 1.0
    anchor: Measure | None = None
    """The last report, while the cut that it measured still stands."""

    def size(self, estimated: int) -> int:
        if self.anchor is None:
            return round(estimated * self.ratio)
        since = estimated - self.anchor.estimated
        # What is new may be in a script that the provider counts less kindly than the old.
        return max(0, self.anchor.reported + round(since * (max(self.ratio, 1) if since > 0 else self.ratio)))


def gauge_for(measure: Measure | None, model: str, cut_id: int) -> Gauge:
    if measure is None or measure.model != model or not measure.reported:
        return Gauge()
    ratio = (measure.reported + _STEADYING) / (measure.estimated + _STEADYING)
    return Gauge(min(max(ratio, 0.5), 8), measure if measure.cut_id == cut_id else None)
