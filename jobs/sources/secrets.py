"""Keep what proves who we are out of the words that a server says back."""

import json
from base64 import b64encode
from urllib.parse import quote, quote_plus, unquote

_SHORTEST_HIDDEN = 4  # Hiding a value such as "1" would only garble messages.


class Secrets:
    """Everything secret that was sent, in the spellings in which it might be echoed."""

    def __init__(self) -> None:
        self._spellings: set[str] = set()

    def add(self, *secrets: str | None) -> None:
        for secret in filter(None, secrets):
            escaped = json.dumps(secret)[1:-1], repr(secret)[1:-1]
            encoded = secret.encode(errors="surrogateescape")
            self._spellings |= {secret, quote(encoded, safe=""), quote_plus(encoded), *escaped}

    def add_unless_short(self, *values: str) -> None:
        self.add(*(value for value in values if len(value) >= _SHORTEST_HIDDEN))

    def add_login(self, username: str, password: str) -> str:
        """Returns the pair as basic auth spells it. With no password, the name is the secret."""
        encoded = b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()
        self.add(password or username, encoded)
        return encoded

    def add_proxy(self, url: str) -> None:
        username, _, password = url.split("://")[-1].rpartition("@")[0].partition(":")
        if username:
            self.add(password)
            self.add_login(unquote(username), unquote(password))

    def hide(self, text: str) -> str:
        for spelling in sorted(self._spellings.copy(), key=len, reverse=True):
            text = text.replace(spelling, "***")
        return text
