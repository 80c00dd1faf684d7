"""What can go wrong with a local model."""

from importlib.util import find_spec

from chat.agent.notices import Notice


class LocalModelError(Exception):
    """The model cannot be had or run. The message names the cause and what to do."""


class HubRefusedError(LocalModelError):
    """The hub answers, but withholds this repository. Another one may be available."""

    def __init__(self, repository: str, status: int) -> None:
        super().__init__(
            f"The model hub refused {repository} (HTTP {status}). Check the name; a private or "
            "gated model needs HF_TOKEN. Or set AGENT_MODEL to a .gguf file on this computer."
        )
        self.status = status


class ReplacedError(LocalModelError):
    """The settings have come to name another model, so this one's download was ended."""

    def __init__(self) -> None:
        super().__init__(Notice("local_model_replaced"))


class AbandonedError(LocalModelError):
    """The process is ending before the model is ready."""

    def __init__(self) -> None:
        super().__init__(Notice("local_model_abandoned"))


class UnconvertibleError(LocalModelError):
    """A repository has no GGUF file, and we cannot make one from what it has."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"This model cannot be converted to GGUF: {reason}. "
            "Set AGENT_MODEL to a repository that has GGUF files of it."
        )


def require_modules(*modules: str) -> None:
    """Check for packages of the `[local]` extra, without the cost of importing them."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise LocalModelError(Notice("no_local_extra", names=", ".join(missing)))
