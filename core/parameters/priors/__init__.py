"""The numbers behind the typed priors, one file a prior."""

from core.parameters.market import Group, Share
from core.parameters.priors.analogues import AnalogueParameters
from core.parameters.priors.assets import AssetParameters
from core.parameters.priors.games import GameParameters
from core.parameters.priors.macro import MacroParameters
from core.parameters.priors.manifold import ManifoldParameters
from core.parameters.priors.polls import PollParameters
from core.parameters.priors.weather import WeatherParameters


class PriorParameters(Group, frozen=True):
    # Priors are consulted when a market's standard error is above this, or there is no market.
    doubt_sigma: Share = 0.03
    weather: WeatherParameters = WeatherParameters()
    assets: AssetParameters = AssetParameters()
    games: GameParameters = GameParameters()
    macro: MacroParameters = MacroParameters()
    polls: PollParameters = PollParameters()
    manifold: ManifoldParameters = ManifoldParameters()
    analogues: AnalogueParameters = AnalogueParameters()
