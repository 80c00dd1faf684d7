"""Where the local model stands, for the composer."""

from dataclasses import dataclass

from chat import conf
from chat.calls.providers import choose, is_local
from chat.models import Conversation
from chat.providers.catalog import Provider
from chat.providers.local import LocalModel
from chat.providers.local.model import progress_of
from chat.providers.local.progress import Progress
from chat.runtime import runtime


@dataclass(frozen=True, slots=True)
class LocalState:
    is_pending: bool = False
    progress: Progress | None = None
    model: LocalModel | None = None  # once it is on disk
    problem: str = ""


def local_state(provider: Provider) -> LocalState | None:
    if not is_local(provider):
        return None
    launch = runtime.local_model.latest(provider)
    if launch and launch.model and not launch.problem:
        return LocalState(launch.is_pending, model=launch.model)
    # It may be another process that is downloading.
    if progress := progress_of(provider.model, conf.home() / "models"):
        return LocalState(True, progress)
    return LocalState(launch.is_pending, problem=launch.problem) if launch else LocalState()


def awaits_its_model(conversation: Conversation) -> bool:
    """Whether its thinking is up to a default model that is not here yet, and may be replaced."""
    if conversation.agent_name or conversation.thinking is not None:
        return False
    return is_local(provider := choose()) and not runtime.local_model.model(provider)
