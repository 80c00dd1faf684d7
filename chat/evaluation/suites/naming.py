"""Names an evaluation by what it changed."""

from functools import reduce

from chat.agent.notices import Notice
from chat.calls.providers import choose
from chat.models import AgentVersion, Evaluation


def name_of(evaluation: Evaluation) -> str:
    """It is not stored yet."""
    if evaluation.agent_version:
        subject: str = Notice("evaluated_version", number=evaluation.agent_version)
    else:
        subject = Notice("evaluated_draft") if evaluation.agent else evaluation.agent_name
    now = evaluation.version()
    before, model = _before(evaluation) or (now, choose(now.model).model_name)

    def differs(*names: str) -> bool:
        return any(getattr(before, name) != getattr(now, name) for name in names)

    candidates = [
        (differs("instructions"), Notice("changed_instructions")),
        (differs("tools", "tools_off"), Notice("changed_tools")),
        (differs("thinking", "effort"), Notice("changed_thinking")),
        (differs("temperature"), Notice("changed_temperature")),
        (model != evaluation.model, evaluation.model),
    ]
    if not (changes := [text for has_changed, text in candidates if has_changed]):
        return subject
    listed = reduce(lambda first, next: Notice("one_more_change", first=first, next=next), changes)
    return Notice("evaluated_changes", subject=subject, changes=listed)


def _before(evaluation: Evaluation) -> tuple[AgentVersion, str] | None:
    """With its model. A file has no versions, so it is compared with its last evaluation."""
    if agent := evaluation.agent:
        number = evaluation.agent_version
        version = agent.versions.filter(number=number - 1).first() if number else agent.current
        return (version, choose(version.model).model_name) if version else None
    earlier = Evaluation.objects.filter(owner=evaluation.owner, agent=None)
    last = earlier.filter(agent_name=evaluation.agent_name).first()
    return (last.version(), last.model) if last else None
