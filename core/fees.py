"""What a venue charges for a trade."""

from msgspec import Struct


class FeeTerms(Struct, frozen=True, omit_defaults=True):
    """A taker pays `multiplier` times the venue's standard fee, and a maker `maker_share` of that.

    The standard fee is proportional to p (1 - p), unless `is_flat`.
    """

    multiplier: float = 1.0
    maker_share: float = 0.0
    is_flat: bool = False
