"""What a caller may set for one run, and how that meets the conversation's and the agent's."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from django.db.models.functions import Now

from chat import conf
from chat.agent.files import ReadFile
from chat.calls.providers import choose, thinks_by_default
from chat.models import Agent, Message, Run
from chat.models.fields import LARGEST_INTEGER
from chat.models.run import LEASE
from chat.providers.catalog import Provider
from chat.runs.agents import provider_for
from chat.runs.tools.offer import switched_off
from chat.tools.toolbox import Tools


@dataclass(frozen=True, slots=True)
class Switches:
    """Settings for one run. None keeps the conversation's; `remember` makes them its own."""

    model: str | None = None
    thinking: bool | None = None
    effort: str | None = None
    temperature: float | None = None
    remember: bool = False
    from_agent: Set[str] = frozenset()  # those of them that a page showed as the agent's
    raw: bool = False  # whether the provider's lines come as events too
    wrap_tools: Callable[[Tools], Tools] | None = None  # gives the run other tools
    only_compacts: bool = False
    is_rerun: bool = False  # these come in batches, and only the spending limit holds them
    is_relayed: bool = False  # it comes through /v1/, whose conversations nobody else may write
    # The tools that a page showed, and those of them that were on.
    tools: tuple[Set[str], Set[str]] = frozenset(), frozenset()
    files: tuple[ReadFile, ...] = ()  # attached to the question, if the run begins with one
    # The last message that the caller knows. The branch through it becomes the current one.
    leaf: int | None = None
    only_tools: Sequence[str] | None = None  # of those that the run would have had
    output_schema: Mapping[str, Any] | None = None  # the JSON Schema that the answer must fit
    repeats: int | None = None  # a message, whose turn's tools and output this run keeps
    compares: bool = False  # whether it stands beside that turn's answer, and off the branch

    def like(self, *replies: Message) -> "Switches":
        """With the tools and the output that the last of these was asked for."""
        calls = [call for reply in replies for call in reply.own_calls if not call.excerpt]
        asked = calls[-1].options if calls else {}
        tools, schema = asked.get("only_tools"), asked.get("output_schema")
        return replace(self, only_tools=tools, output_schema=schema)


SWITCHED = ("model", "thinking", "effort", "temperature")
KEEP = Switches()


def configure(run: Run, switches: Switches, agent: Agent | None) -> Provider:
    conversation = run.conversation
    chosen = {name: getattr(switches, name) for name in SWITCHED if name not in switches.from_agent}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if switches.remember:
        conversation.leave_to_agent(*switches.from_agent)
        conversation.choose(**chosen)
    if agent:
        conversation.follow(agent.current)
    conversation.tools_off = switched_off(conversation.tools_off, *switches.tools)
    used = {name: getattr(conversation, name) for name in SWITCHED} | chosen
    if switches.is_rerun:  # it shows which model answered, and a turn may have had no temperature
        provider, run.temperature = choose(used["model"]), switches.temperature
    else:
        provider, run.temperature = provider_for(conversation, used["model"]), used["temperature"]
    run.model, run.effort = provider.model_name, used["effort"]
    run.thinking = thinks_by_default(provider) if used["thinking"] is None else used["thinking"]
    run.agent_name, run.agent_version = conversation.agent_name, conversation.agent_version
    run.max_steps = min(conf.max_steps(), LARGEST_INTEGER)
    run.lease_expires_at = Now() + LEASE
    return provider
