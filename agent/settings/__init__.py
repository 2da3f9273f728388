"""Settings, from the environment or a `.env` file in the working folder."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, TypedDict

from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from agent.settings.analogues import AnalogueSettings
from agent.settings.arena import ArenaSettings
from agent.settings.export import ExportSettings
from agent.settings.keys import SourceKeys
from agent.settings.kinds import ApiKey
from agent.settings.llm import VENDORS, LlmSettings
from agent.settings.names import PREFIX, check_names
from agent.settings.parameter_file import load_parameters
from agent.settings.storage import StorageSettings
from agent.settings.trading import TradingSettings
from core.errors import InvalidInput
from core.parameters import DEFAULT, PUBLISHED, Parameters

# Naming a source here gives it MOORLINE_<NAME>_URL, MOORLINE_<NAME>_RPS and a place in
# MOORLINE_SOURCES.
WEB_SOURCES = (
    *("kalshi", "polymarket", "manifold"),
    *("nws", "yahoo", "coingecko", "espn", "odds", "fred"),
    *("tavily", "edgar", "tmdb", "reddit", "samples"),
)
SOURCES = (*WEB_SOURCES, *VENDORS, "trading")

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_source_fields: dict[str, Any] = {
    f"{source}_{name}": (kind | None, None)
    for source in WEB_SOURCES
    for name, kind in (("url", HttpUrl), ("rps", _Positive))
}
_PerSource = create_model("_PerSource", __base__=BaseSettings, **_source_fields)


class Access(TypedDict):
    url: str | None
    rps: float | None


class Settings(
    AnalogueSettings,
    ArenaSettings,
    ExportSettings,
    LlmSettings,
    SourceKeys,
    StorageSettings,
    TradingSettings,
    _PerSource,  # type: ignore[valid-type, misc]
):
    """Each field is the variable `MOORLINE_<FIELD>`. An empty variable counts as unset."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(default_factory=lambda: user_data_path("moorline", appauthor=False))
    token: ApiKey = None
    predict_token: ApiKey = None
    deadline_s: Annotated[_Positive, Field(le=3600)] = 25.0
    sources: Annotated[tuple[str, ...], NoDecode] = SOURCES
    dns: Annotated[list[str], NoDecode] = Field(default_factory=list)
    parameters: str = DEFAULT.name

    def parameter_set(self) -> Parameters:
        """The set that `parameters` names, or the one in the file that it names."""
        named = {known.name: known for known in (DEFAULT, PUBLISHED)}
        try:
            return named.get(self.parameters) or load_parameters(Path(self.parameters))
        except (OSError, ValueError) as error:
            problem = f"must be default, published or a file from `moorline fit`: {error}"
            raise InvalidInput(f"{PREFIX}PARAMETERS", problem) from None

    def uses(self, source: str) -> bool:
        """Whether `source` may be called."""
        return source in self.sources

    def url(self, source: str) -> str | None:
        """The base URL that replaces the source's own, with no slash at the end."""
        url = getattr(self, f"{source}_url")
        return None if url is None else str(url).rstrip("/")

    def access(self, source: str) -> Access:
        """The keyword arguments that every source's client takes."""
        return {"url": self.url(source), "rps": self.rps(source)}

    def rps(self, source: str) -> float | None:
        """The requests a second that replace the source's own limit."""
        rate: float | None = getattr(self, f"{source}_rps")
        return rate

    def secrets(self) -> list[str]:
        """Every value that must stay out of logs."""
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    @field_validator("home")
    @classmethod
    def _anchor_home(cls, home: Path) -> Path:
        try:
            return home.expanduser().absolute()
        except RuntimeError:
            raise ValueError("starts with ~ but names no known home folder") from None

    @field_validator("predict_token")
    @classmethod
    def _check_token(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if token and token == info.data.get("token"):
            raise ValueError(f"travels in URLs, so it must differ from {PREFIX}TOKEN")
        return token

    @field_validator("sources", "dns", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("sources")
    @classmethod
    def _check_sources(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if names == ("none",):
            return ()
        for name in names:
            if name not in SOURCES:
                raise ValueError(f"{name!r} is no source; list {', '.join(SOURCES)}, or just none")
        return names

    @field_validator("dns")
    @classmethod
    def _check_dns(cls, servers: list[str]) -> list[str]:
        return [str(ip_address(server)) for server in servers]


def load_settings(**overrides: Any) -> Settings:
    """Read the settings. `overrides` beat the environment, which beats `.env`."""
    try:
        check_names(variables(), Path(".env"))
        settings = Settings(**overrides)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = str(first["loc"][0])  # In capitals if it is a vendor's own variable.
        variable = name if name.isupper() else f"{PREFIX}{name}".upper()
        raise InvalidInput(variable, first["msg"].removeprefix("Value error, ")) from None
    except UnicodeDecodeError:
        raise InvalidInput(".env", "is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InvalidInput(".env", f"cannot be read: {error.strerror}") from None
    settings.parameter_set()  # A bad file should stop the command, not each worker later.
    return settings


def variables() -> set[str]:
    """The name of every setting, as it is written in the environment."""
    names: set[str] = set()
    for name, field in Settings.model_fields.items():
        alias = field.validation_alias or f"{PREFIX}{name}".upper()
        names.update(map(str, alias.choices if isinstance(alias, AliasChoices) else [alias]))
    return names
