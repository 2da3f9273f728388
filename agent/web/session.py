"""The cookie of a browser that has signed in: a time, signed with the token."""

from hashlib import sha256
from hmac import compare_digest

from itsdangerous import TimestampSigner
from pydantic import SecretStr

COOKIE = "moorline_session"
SESSION_S = 30 * 86_400


class Sessions:
    """Nothing is stored, so all workers and instances agree, and a new token ends every session."""

    def __init__(self, token: SecretStr) -> None:
        self._token = token.get_secret_value().encode()
        self._signer = TimestampSigner(
            self._token, salt=COOKIE, key_derivation="hmac", digest_method=sha256
        )

    def start(self, offered_token: str) -> str | None:
        """The cookie's value, if the token is right."""
        is_right = compare_digest(offered_token.strip().encode(), self._token)
        return self._signer.sign("1").decode() if is_right else None

    def accepts(self, cookie: str) -> bool:
        return self._signer.validate(cookie, max_age=SESSION_S)
