"""Spark Connect addresses, as in `sc://host:15002/;token=abc`. No error here repeats one."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

_ADDRESS = re.compile(r"sc://([\w.-]+|\[[\da-f:]+\])(:(?P<port>\d{1,5}))?(/(;[\w-]+=[^;=/?#\s]+)*)?", re.ASCII | re.I)
_HIGHEST_PORT = 65535


def checked(addresses: Mapping[str, str]) -> dict[str, str]:
    for name, address in addresses.items():
        match = _ADDRESS.fullmatch(address)
        if not match or not address.startswith("sc://") or int(match["port"] or 0) > _HIGHEST_PORT:
            raise ValueError(f"the address of {name} must be sc://host:port, then any /;name=value;… percent-encoded")
        if "session_id" in _parameters(address):
            raise ValueError(f"the address of {name} cannot have a session_id, since each task has its own session")
        if name == "*":
            raise ValueError("* stands for nothing here, so name each cluster or warehouse")
    return dict(addresses)


def secrets_in(address: str) -> list[str]:
    """Its token, and headers that look like a gateway's key."""
    given = [value for name, value in _parameters(address).items() if _is_key(name)]
    return [*given, *map(unquote, given)]


def _is_key(name: str) -> bool:
    return any(word in name.lower() for word in ("token", "auth", "key", "secret", "password"))


def _parameters(address: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in address.split(";")[1:])
