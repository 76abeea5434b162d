"""Passwords: taking them from the environment, and keeping them out of every message."""

import os
import re
from urllib.parse import quote

from edge_smmr.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Up to the last @, since people paste passwords with @ and / in them.
_LOGIN = re.compile(r"(?<=://)([^:/@]*:)(.*)(?=@)", re.DOTALL)
_NAMED = re.compile(r"([\w-]*(?:pass|pwd|token|key|secret|auth|sig)[\w-]*=)([^&]*)", re.IGNORECASE)


def expand(text: str) -> str:
    """Replace each ${NAME} with that environment variable, escaped if it is part of a URL."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(
                f"The environment variable {match[1]} is not set. Set it and try again."
            )
        found = os.environ[match[1]]
        is_secret_part = (
            "://" in text
            and redact(text[: match.start()] + "\0" + text[match.end() :]).count("\0") == 0
        )
        return quote(found, safe="") if is_secret_part else found

    return _VARIABLE.sub(value, text)


def redact(text: str, placeholder: str = "***") -> str:
    """The source or URL without its passwords. A ${NAME} is no secret, and stays."""

    def hide(match: re.Match[str]) -> str:
        return match[0] if _VARIABLE.fullmatch(match[2]) else match[1] + placeholder

    return _NAMED.sub(hide, _LOGIN.sub(hide, text)) if ":" in text else text


def escape_password(url: str) -> str:
    """Escape what would end a pasted password early; escapes already there stay."""
    return _LOGIN.sub(lambda match: match[1] + quote(match[2], safe="%"), url)
