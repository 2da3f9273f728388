"""A parameter set saved as JSON. Numbers that a file leaves out keep their defaults."""

from pathlib import Path
from typing import Literal

import msgspec

from core.parameters import Parameters


class _Saved(msgspec.Struct, frozen=True):
    format: Literal[1]
    parameters: Parameters


def save_parameters(parameters: Parameters, file: Path) -> None:
    file.write_bytes(msgspec.json.format(msgspec.json.encode(_Saved(1, parameters))) + b"\n")


def load_parameters(file: Path) -> Parameters:
    """Raises `OSError` or `ValueError`."""
    return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=_Saved).parameters
