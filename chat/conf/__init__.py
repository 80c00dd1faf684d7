"""The app's options. Each is a Django setting or, failing that, an environment variable."""

import math
import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.conf.live import LiveFiles
from chat.providers import configured
from chat.providers.catalog import Provider
from chat.providers.provider_file import Entry

# No date and no clock: a prompt that changes would miss the provider's cache on every turn.
# With a shorter wording, the small local model answered Chinese questions in English.
SYSTEM_PROMPT = (
    "You are a helpful assistant. For weather questions, call get_weather. Answer other questions "
    "directly. Always reply in the same language as the user's question: Chinese for a Chinese "
    "question, English for an English one."
)


class OptionError(ImproperlyConfigured):
    pass


def option(name: str) -> str:
    """As text, which a setting need not be: a list is read as if it were comma-separated."""
    value = getattr(settings, name, None)
    if isinstance(value, list | tuple | set | frozenset):
        value = ",".join(map(str, value if isinstance(value, list | tuple) else sorted(value)))
    return str(os.environ.get(name, "") if value is None else value).strip()


def home() -> Path:
    return Path(option("AGENT_HOME") or user_data_path("agentsite", appauthor=False))


def env_files() -> tuple[Path, ...]:
    """The one that wins first, and the home's last. A host project has none."""
    return tuple(getattr(settings, "AGENT_ENV_FILES", ()))


def key_places() -> str:
    """Where a key is looked for, in words."""
    files = [str(path) for path in env_files()]
    return " and ".join(["the environment", *(files or ["Django's settings"])])


def key_place() -> str:
    """Where to put a key, in words. A host project reads no .env of ours."""
    if hasattr(settings, "AGENT_ENV_FILES"):
        return str(home() / ".env")
    return Notice("environment_or_settings")


def providers_file() -> Path:
    return home() / "providers.toml"


_live_files = lru_cache(maxsize=1)(LiveFiles)


def live_files() -> LiveFiles:
    return _live_files(providers_file(), env_files())


def problems() -> list[str]:
    """What is wrong with an edit by hand, which is therefore not in force."""
    providers()
    return [problem] if (problem := live_files().problem) else []


def mcp_file() -> Path | None:
    live_files().refresh()
    name = option("AGENT_MCP_CONFIG")
    return (home() / Path(name).expanduser()).absolute() if name else None


def provider_entries() -> dict[str, Entry]:
    return live_files().entries()


def known_providers() -> dict[str, Provider]:
    """Every profile and every entry of the file, whether or not it can be used."""
    return configured.known_providers(option, providers_file(), provider_entries())


def providers() -> list[Provider]:
    """The configured providers, the default first."""
    if scripted := getattr(settings, "AGENT_SCRIPTED_PROVIDER", None):  # see `scripted_model`
        return [scripted]
    return live_files().providers(option, context_window)


def embedding_provider() -> Provider | None:
    """With its embedding model, if search by meaning is on. A scripted model turns that off."""
    text = option("AGENT_EMBEDDING_MODEL")
    if not text or getattr(settings, "AGENT_SCRIPTED_PROVIDER", None):
        return None
    name, _, model = text.partition(":")
    provider = next((each for each in providers() if each.name == name), None)
    if not model:
        fault = "must be PROVIDER:MODEL, such as openai:text-embedding-3-small"
    elif provider is None:
        fault = f"{name} is not set up. Set its key, or give its base_url in {providers_file()}"
    elif provider.profile.protocol == "anthropic" or provider.profile.name == "local":
        fault = f"{name} has no /embeddings. Choose another provider"
    else:
        return replace(provider, model=model)
    raise OptionError(f"AGENT_EMBEDDING_MODEL is {text!r}, but {fault}.")


def system_prompt() -> str:
    return repair_text(option("AGENT_SYSTEM_PROMPT")) or SYSTEM_PROMPT


def idle_timeout() -> float:
    return _positive("AGENT_IDLE_TIMEOUT", float) or 300


def max_steps() -> int:
    return int(_positive("AGENT_MAX_STEPS", int) or 50)


def tool_timeout() -> float:
    return _positive("AGENT_TOOL_TIMEOUT", float) or 60


def retries() -> int:
    """Further tries of a model call that failed before any output."""
    text = option("AGENT_RETRIES") or "4"
    try:
        if (number := int(text)) >= 0:
            return number
    except ValueError:
        pass
    raise OptionError(f"AGENT_RETRIES is {text!r}, but must be a whole number, 0 or more.")


def model_writes_titles() -> bool:
    if (text := option("AGENT_TITLES")).lower() not in ("", "model", "true", "off", "false"):
        raise OptionError(f"AGENT_TITLES is {text!r}, but must be model or off.")
    return text.lower() not in ("off", "false")


def sandbox_is_wanted() -> bool:
    if (text := option("AGENT_SANDBOX")).lower() not in ("", "auto", "true", "off", "false"):
        raise OptionError(f"AGENT_SANDBOX is {text!r}, but must be auto or off.")
    return text.lower() not in ("off", "false")


def allows_public_shares() -> bool:
    if (text := option("AGENT_SHARE")).lower() not in ("", "signed-in", "anyone"):
        raise OptionError(f"AGENT_SHARE is {text!r}, but must be signed-in or anyone.")
    return text.lower() == "anyone"


def context_window() -> int | None:
    return int(_positive("AGENT_CONTEXT_WINDOW", int)) or None


def context_budget() -> int | None:
    return int(_positive("AGENT_CONTEXT_BUDGET", int)) or None


def _positive(name: str, kind: type[int] | type[float]) -> float:
    """The option as a number, or 0 if it is not set."""
    if not (text := option(name)):
        return 0
    try:
        if 0 < (number := kind(text)) < math.inf:
            return number
    except ValueError:
        pass
    whole = "whole " if kind is int else ""
    raise OptionError(f"{name} is {text!r}, but must be a {whole}number above 0.")


def how_to_set_a_key() -> str:
    return Notice("how_to_set_a_key", file=key_place())
