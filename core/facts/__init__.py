"""The evidence that priors price, one file a subject."""

from core.facts.analogues import AnalogueFact
from core.facts.assets import AssetFact
from core.facts.briefing import BriefingFact
from core.facts.games import GameFact
from core.facts.macro import MacroFact
from core.facts.manifold import ManifoldFact
from core.facts.weather import WeatherFact

AnyFact = (
    AnalogueFact | AssetFact | BriefingFact | GameFact | MacroFact | ManifoldFact | WeatherFact
)
