"""Addresses with passwords in them: expanding, splitting, and keeping them out of messages."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from edge_smmr.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME = re.compile(r"(?:\s*[A-Za-z][\w+.-]*:[/\\]+)?")  # as mistyped, too
_HOST = r"(?:\[[\w:.%]+\]|[\w.${}-]+)(?::(?:\d+|\$\{\w+\}))?"
_SECRET = r"(?:(?:pas|pw|token|key|secret|auth|sig|cred)[\w-]*|(?<=[?&;/])p)="
# What follows a login. An @ in it is a value in the query, or of a login that is in the path.
_VALUE = rf"(?:/[^@]*)?\?[^@]*=|/[^@]*(?:user\w*=|{_SECRET})"
_PLACE = re.compile(rf"{_HOST}(?:(?:{_VALUE}).*|[/?][^@]*)?", re.DOTALL | re.IGNORECASE)
_NAMED = re.compile(rf"({_SECRET})([^&]*)", re.IGNORECASE)


def _split(text: str) -> tuple[str, str, str]:
    """The scheme, the login and the rest. People paste logins with @, / and ? in them, so the
    login ends at the first @ that leaves a proper host and path."""
    start = len((_SCHEME.match(text) or [""])[0])
    ends = [start, *(match.end() for match in re.finditer("@", text))]
    end = next((end for end in ends if _PLACE.fullmatch(text, end)), ends[-1])
    return text[:start], text[start : max(start, end - 1)], text[end:]


def redact(text: str, placeholder: str = "***") -> str:
    """The source or URL without its passwords. A ${NAME} is no secret, and stays."""

    def hide(secret: str) -> str:
        return secret if _VARIABLE.fullmatch(secret) else placeholder

    scheme, login, rest = _split(text)
    user, colon, password = login.partition(":")
    login = login and f"{user}{colon and colon + hide(password)}@"
    return _NAMED.sub(lambda match: match[1] + hide(match[2]), scheme + login + rest)


def expand(text: str) -> str:
    """Replace each ${NAME} with that environment variable, escaped if it is a URL's secret."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(
                f"The environment variable {match[1]} is not set. Set it and try again."
            )
        marked = text[: match.start()] + "\0" + text[match.end() :]
        is_secret = "://" in text and "\0" not in redact(marked)
        return quote(os.environ[match[1]], safe="") if is_secret else os.environ[match[1]]

    return _VARIABLE.sub(value, text)


@dataclass(frozen=True)
class Address:
    name: str  # safe to show
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    url: str = field(repr=False)  # with its login escaped


def parse_address(text: str, ports: Mapping[str, int], example: str) -> Address:
    """`ports` has the schemes that are allowed, with their usual ports."""
    name, (head, login, rest) = redact(text), _split(expand(text).strip())
    if re.fullmatch(rf"(?:[^/]*@)?{_HOST}/.*", login) and ":" in login:
        raise InputError(
            f"{name} has an @ after a /, so it is not clear where the host begins. "
            "Write %2F for a / in the password, or %40 for an @ in the path."
        )
    # Escapes that are there already stay.
    user, _, password = (quote(part, safe="%") for part in login.partition(":"))
    url = f"{head.lower()}{login and f'{user}:{password}@'}{rest.replace('#', '%23')}"
    try:
        parts = urlsplit(url)
        usual, host = ports[parts.scheme], parts.hostname or ""
        if host and _PLACE.fullmatch(rest):
            port = parts.port or usual
            return Address(name, parts.scheme, host, port, unquote(user), unquote(password), url)
    except (KeyError, ValueError):
        pass
    raise InputError(
        f"{name} is not an address. Write it as {example}; the schemes are {', '.join(ports)}."
    )
