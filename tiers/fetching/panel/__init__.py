"""The stage that asks the LLMs: one round of research, then the members, then perhaps a judge."""

from tiers.fetching.panel.recall import recall_notes
from tiers.fetching.panel.stage import PanelStage

__all__ = ["PanelStage", "recall_notes"]
