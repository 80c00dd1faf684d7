"""Puts together the model and the toolbox that the loop is given."""

from collections.abc import Collection, Sequence

from chat.agent.tree import Tree
from chat.calls.providers import thinks_by_default
from chat.models import Agent, Message, Run
from chat.models.message import call_ids
from chat.providers.catalog import Provider
from chat.runs.answerer import Answerer
from chat.runs.live import Plan
from chat.runs.progress import Stored
from chat.runs.recorder import Recorder
from chat.runs.switches import Switches
from chat.runs.tools.available import conditions
from chat.runs.tools.offer import tools_of_run
from chat.runs.tools.reuse import ReusingTools, results_to_reuse
from chat.runs.tools.runner import ToolRunner
from chat.runtime import Worker
from chat.tools.toolbox import Tools


def plan_run(
    worker: Worker,
    run: Run,
    agent: Agent | None,
    provider: Provider,
    tree: Tree[Message],
    stored: Stored,
    path: Sequence[Message],
    switches: Switches,
    allowed_ids: Collection[str] = (),
) -> Plan:
    earlier = results_to_reuse(run, tree, path)

    def tools_of(provider: Provider) -> Tools:
        offered = tools_of_run(run.conversation, agent, provider, path, switches.only_tools)
        tools = Tools(offered, conditions(worker.run_sync_tool))
        tools = ReusingTools(tools, earlier) if earlier else tools
        return switches.wrap_tools(tools) if switches.wrap_tools else tools

    recorder = Recorder(worker, run, stored, call_ids(tree), switches.raw)
    runner = ToolRunner(recorder, tools := tools_of(provider), path, allowed_ids)

    def hand_over(successor: Provider) -> tuple[Tools, bool]:
        runner.tools = tools_of(successor)
        is_chosen = switches.thinking is not None or run.conversation.thinking is not None
        return runner.tools, run.thinking if is_chosen else thinks_by_default(successor)

    asked = switches.only_tools, switches.output_schema
    model = Answerer(recorder, provider, tools, tree, *asked, hand_over=hand_over)
    history = [message.value() for message in path]
    return Plan(recorder, model, runner, tree, history, switches.only_compacts)
