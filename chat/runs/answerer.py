"""The model of a live run: it keeps each request inside the window, and has it recorded."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from chat.agent.compaction import Summarise, plan
from chat.agent.context import (
    ActiveHistory,
    Options,
    Request,
    derive_request,
    has_unseen_pictures,
    pictures_left_out,
    withhold,
)
from chat.agent.events import (
    Compacted,
    Done,
    Event,
    Failure,
    FailureKind,
    RawLine,
    Retrying,
    Warned,
)
from chat.agent.messages import Node
from chat.agent.notices import Notice, joined
from chat.agent.output import tool_name
from chat.agent.summary import (
    OVERHEAD_TOKENS,
    Excerpt,
    cut_excerpts,
    summary_request,
    why_not_a_summary,
)
from chat.agent.tree import Tree
from chat.agent.window import Calibration, request_tokens
from chat.calls.call import Call
from chat.calls.providers import choose, connect, is_local
from chat.calls.response import Response
from chat.models import Conversation, Message
from chat.providers.catalog import Provider
from chat.providers.local.errors import ReplacedError
from chat.providers.schemas import can_enforce
from chat.runs.concessions import Concessions
from chat.runs.moderation import places_to_withhold
from chat.runs.recorder import Recorder
from chat.runs.tools.offer import within_limit
from chat.runs.window import calibration_of, dropped_history, learned_window, summary_elsewhere
from chat.tools.toolbox import Tools

# After an overflow the window is taken to be smaller, this many times in one step.
MAX_OVERFLOWS = 3
NOTHING_TO_COMPACT = Notice("nothing_to_compact")


class Answerer:
    def __init__(
        self,
        recorder: Recorder,
        provider: Provider,
        tools: Tools,
        tree: Tree[Message],
        only_tools: Sequence[str] | None = None,
        output_schema: Mapping[str, Any] | None = None,
        *,
        hand_over: Callable[[Provider], tuple[Tools, bool]],
    ) -> None:
        """`hand_over` gives the tools and the thinking of a model that takes this one's place."""
        self._recorder, self._tools, self._hand_over = recorder, tools, hand_over
        self._only_tools, self._output_schema = only_tools, output_schema
        self._tree, self._path = tree, tree.path(recorder.reply.pk)
        self._calibration = calibration_of(self._path)
        calls = (call for message in self._path for call in message.model_call_list)
        self._warned = [call.warning for call in calls if call.warning]
        self._overflows = 0
        self._summary_failed = False
        self._opened: Call | None = None
        self._fit_to(provider)

    def _fit_to(self, provider: Provider) -> None:
        recorder, tools = self._recorder, self._tools
        only_tools, output_schema = self._only_tools, self._output_schema
        self.provider = self._configured = provider
        self._output_tool = ""
        names = [tool.name for tool in tools]
        if output_schema and not can_enforce(
            provider.traits.schema_rules, output_schema, bool(names)
        ):
            self._output_tool = tool_name(taken=names)
        self.schemas, self._tools_left_out = within_limit(tools, provider, bool(self._output_tool))
        missing = ", ".join(name for name in only_tools or () if name not in names)
        self._not_offered = missing and Notice("tools_not_offered", names=missing)
        self._temperature, self._temperature_changed = provider.fit_temperature(
            recorder.run.temperature, recorder.run.thinking
        )
        self._withheld = places_to_withhold(self._path, provider)
        self._concessions = Concessions.of(self._path, provider.model_name)
        self._window = learned_window(recorder.run, provider, self._tree)

    @property
    def name(self) -> str:
        return self.provider.model_name

    def open_first_call(self, history: Sequence[Node]) -> None:
        """In the transaction that starts the run, unless a model must load or room be made."""
        request = self._derive(history)
        size = self._calibration.size(request_tokens(request))
        if not is_local(self.provider) and size <= self._window.threshold:
            self._opened = self._recorder.new_call(self.provider, request)
            self._recorder.open_now(self._opened)

    async def stream(self, history: Sequence[Node]) -> AsyncGenerator[Event, None]:
        recorder, nodes = self._recorder, list(history)
        await self._connect()
        self._overflows, force = 0, False
        while True:
            call, self._opened = self._opened, None
            if call is None:
                if compacted := await self._make_room(nodes, force):
                    await recorder.end_summary(compacted, is_last=False)
                    nodes.append(compacted)
                    yield compacted
                call = recorder.new_call(self.provider, self._derive(nodes))
            async with aclosing(recorder.send(call)) as events:
                async for event in events:
                    yield event
            size = self._calibration.size(call.response.row.estimated_tokens)
            force = self._shrink_after_overflow(call, size + self._window.answer)
            concessions = self._concessions.after(call.response, len(nodes))
            if not force and concessions == self._concessions:
                break
            self._concessions = concessions
            call.response.row.retry_in_ms = 0
            await recorder.before_retry(call)
            # A summary that failed at an earlier step gets another try, and this step's does not.
            self._summary_failed = isinstance(nodes[-1], Compacted) and bool(nodes[-1].problem)

        warning = joined(*self._left_out(nodes, call), self._measure(call.response))
        call.response.row.warning = warning
        # Nobody hears of the ending, and no tool runs, until the reply is stored.
        ending = await recorder.close(call)
        if warning:
            yield Warned(warning)
        yield ending

    async def compact(self, history: Sequence[Node]) -> AsyncGenerator[Event, None]:
        """A run that summarises now, and asks nothing."""
        await self._connect()
        compacted = await self._make_room(history, force=True)
        compacted = compacted or Compacted(problem=NOTHING_TO_COMPACT)
        await self._recorder.end_summary(compacted, is_last=True)
        yield Failure(compacted.problem) if compacted.problem else compacted

    async def _connect(self) -> None:
        """A question that waits for the default model's download goes to the one in its place."""
        try:
            self.provider = await connect(self._configured)
        except ReplacedError:
            conversation = self._recorder.run.conversation
            if conversation.model or conversation.kind != Conversation.Kind.CHAT:
                raise
            provider = await self._recorder.worker.database.read(choose)
            self._tools, thinking = await self._recorder.worker.database.read(
                self._hand_over, provider
            )
            await self._recorder.change_model(provider.model_name, thinking)
            await self._recorder.worker.database.read(self._fit_to, provider)
            await self._connect()

    def _derive(self, history: Sequence[Node]) -> Request:
        run = self._recorder.run
        options = self._window.limit(self.provider.options(run.thinking, run.effort))
        options = replace(options, withheld=self._withheld, temperature=self._temperature)
        options = self._concessions.apply(options)
        return derive_request(
            history, run.conversation.system_prompt, self.schemas, self._as_asked(options)
        )

    def _as_asked(self, options: Options) -> Options:
        # DeepSeek answers 400 to a forced `tool_choice` while it thinks.
        can_require = self.provider.traits.can_require_tool and not options.thinking
        return replace(
            options,
            only_tools=self._only_tools,
            output_schema=self._output_schema,
            output_tool=self._output_tool,
            requires_tool=bool(self._output_tool) and can_require,
        )

    async def _make_room(self, history: Sequence[Node], force: bool) -> Compacted | None:
        if self._summary_failed:
            return None  # it would most likely fail again, at every step
        step = plan(history, self._derive, self._window, self._calibration, force)
        if isinstance(step, Summarise):
            reused = None if force else self._reusable(history)
            step = reused or await self._summarise(history, step.before)
        if step:
            self._summary_failed = bool(step.problem)
            self._calibration = replace(
                self._calibration, is_current=self._calibration.is_current and bool(step.problem)
            )
        return step

    def _reusable(self, history: Sequence[Node]) -> Compacted | None:
        """Another branch's summary of messages that this one shares, if that makes room enough."""
        view = ActiveHistory.of(history)
        if (found := summary_elsewhere(self._tree, self._path, view.start)) is None:
            return None
        reused = Compacted(found.content, found.summarised, view.clipped)
        tokens = request_tokens(self._derive([*history, reused])) * self._calibration.scale
        return reused if tokens <= self._window.threshold else None

    async def _summarise(self, history: Sequence[Node], before: int) -> Compacted:
        recorder, window, view = self._recorder, self._window, ActiveHistory.of(history)
        options = replace(self.provider.options(False, ""), max_tokens=window.summary)
        options = replace(options, withheld=self._withheld)
        history = withhold(history, self._withheld)
        # Beside an excerpt there must be room for the summary so far, and for the next one.
        room = window.size * 0.9 - 2 * window.summary - OVERHEAD_TOKENS
        tokens, summary = int(room / self._calibration.scale), view.summary
        for number, transcript in enumerate(cut_excerpts(history, before, tokens)):
            request = summary_request(summary, transcript, options)
            call = recorder.new_call(self.provider, request, Excerpt(before, tokens, number))
            async with aclosing(recorder.send(call)) as events:
                async for event in events:
                    if isinstance(event, Retrying | RawLine):
                        recorder.progress.publish(event)
            summary = call.response.reply.message().content.strip()
            overflowed = self._shrink_after_overflow(call, request_tokens(request) + window.summary)
            ending = await recorder.close(call)
            if overflowed:
                return await self._summarise(history, before)
            if fault := why_not_a_summary(summary, ending):
                return Compacted(problem=joined(Notice("not_compacted"), fault))
        return Compacted(summary, before, view.clipped)

    def _shrink_after_overflow(self, call: Call, needed: int) -> bool:
        """Whether the call that just ended is worth another try, with less in it."""
        ending = call.response.reply.ending
        if not (isinstance(ending, Failure) and ending.kind is FailureKind.OVERFLOW):
            return False
        if call.response.first_token_ms is not None or self._overflows == MAX_OVERFLOWS:
            return False
        self._overflows += 1
        self._window = self._window.after_overflow(needed, ending.message)
        return True

    def _measure(self, response: Response) -> str:
        """Take the provider's count for the call that just ended. Returns a warning, if any."""
        ending = response.reply.ending
        if not (isinstance(ending, Done) and ending.usage and ending.usage.input):
            return ""
        before = self._calibration
        self._calibration = Calibration(ending.usage.input, response.row.estimated_tokens, True)
        return dropped_history(self.provider, before, self._calibration)

    def _left_out(self, history: Sequence[Node], call: Call) -> list[str]:
        """What the request lacked, unless the user has been told so on this branch."""
        label = self.provider.profile.label
        fixed = self._not_offered, self._tools_left_out, self._temperature_changed
        notices = [each for each in fixed if each]
        if self._withheld:
            notices.append(Notice("withheld", provider=label, count=len(self._withheld)))
        if count := pictures_left_out(history, call.request.options):
            notices.append(Notice("pictures_over_limit", provider=label, count=count))
        if has_unseen_pictures(history, call.request.options):
            notices.append(Notice("pictures_unseen", model=call.request.options.model))
        new: list[str] = [each for each in notices if not any(each in old for old in self._warned)]
        self._warned += new
        return new
