"""Documents: read once, indexed, and out of the prompt until they are asked about."""

from workers.documents.extraction import Extracted, extract
from workers.documents.shelving import attach

__all__ = ["Extracted", "attach", "extract"]
