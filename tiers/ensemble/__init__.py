"""The LLM ensemble's view, pooled with the market. The members opine; Python sets confidence."""

from tiers.ensemble.tier import ensemble

__all__ = ["ensemble"]
