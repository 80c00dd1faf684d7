"""Writes a command for a POSIX shell that sends a recorded request again."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from shlex import quote

from chat import conf
from chat.models import ModelCall
from chat.providers.catalog import ProviderSettingError
from chat.providers.profile import Profile
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.protocols import PROTOCOLS

# A terminal acts on these when they are pasted, or shows the text around them out of order.
_CONTROLS = re.compile(r"([\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+)")
_VARIABLE = "\0"  # stands on both sides of a variable's name in a header


def with_body(call: ModelCall, parts: Sequence[bytes]) -> str:
    # `printf` is built into shells, so the system's limit on an argument's size does not apply.
    lines = ["printf %s", *(_quoted(part.decode()) for part in parts)]
    return " \\\n  ".join(lines) + " |\n" + with_file(call, "-")


def with_file(call: ModelCall, name: str) -> str:
    headers = (f"-H {_header(*header)}" for header in _headers(call).items())
    url = _quoted(call.url) if call.url else '"$API_URL"'  # an import brings no address
    lines = [f"curl -sSNg --url {url}", *headers, f"--data-binary @{name}"]
    return " \\\n  ".join(lines)


def variables(call: ModelCall) -> list[str]:
    names = [name for value in _headers(call).values() for name in value.split(_VARIABLE)[1::2]]
    return names if call.url else ["API_URL", *names]


def _headers(call: ModelCall) -> dict[str, str]:
    profile = _profile(call)
    # A vendor's key, which the shell may well hold, must not go to somebody else's address.
    is_the_vendor = profile.base_url and call.url.startswith(f"{profile.base_url}/")
    key = _variable((is_the_vendor and profile.key_name) or "API_KEY")
    return PROTOCOLS[profile.protocol].headers(profile, key) | {"Content-Type": "application/json"}


def _profile(call: ModelCall) -> Profile:
    """With the headers that `providers.toml` adds today. Any of them may be a secret."""
    profile = today = RECORDED_PROFILES[call.profile].for_model(call.options.get("model", ""))
    with suppress(ProviderSettingError):
        named = (each for each in conf.providers() if each.name == call.options.get("provider"))
        today = next((each.profile for each in named), profile)
    headers = {
        name: value if profile.headers.get(name) == value else _variable(f"HEADER_{name}")
        for name, value in today.headers.items()
    }
    is_gateway = call.options.get("is_gateway", today.is_gateway)
    return replace(profile, headers=headers, is_gateway=is_gateway)


def _variable(name: str) -> str:
    return _VARIABLE + re.sub(r"[^A-Z0-9]", "_", name.upper()) + _VARIABLE


def _header(name: str, value: str) -> str:
    pieces = enumerate(f"{name}: {value}".split(_VARIABLE))
    return "".join(f'"${text}"' if index % 2 else _quoted(text) for index, text in pieces if text)


def _quoted(text: str) -> str:
    pieces = enumerate(_CONTROLS.split(text))
    return "".join(_spelled(each) if index % 2 else quote(each) for index, each in pieces)


def _spelled(controls: str) -> str:
    octal = "".join(f"\\{byte:03o}" for byte in controls.encode())
    return f"\"$(printf '{octal}')\""
