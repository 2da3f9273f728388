"""The kinds of value that several groups of settings share."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr


def _fit_for_a_header(key: SecretStr | None) -> SecretStr | None:
    text = key.get_secret_value().strip() if key else ""
    if not all("!" <= character <= "~" for character in text):
        raise ValueError("must be printable ASCII with no spaces, to fit in a header")
    return SecretStr(text) if text else None


ApiKey = Annotated[SecretStr | None, AfterValidator(_fit_for_a_header)]
Dollars = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]
