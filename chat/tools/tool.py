"""The `@tool` decorator, which describes a typed function to a model."""

import inspect
import math
import re
import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

import docstring_parser
from pydantic import ValidationError

from chat.agent.messages import ToolSchema
from chat.agent.threads import InThread
from chat.tools.context import ToolContext
from chat.tools.parameters import Parameters
from chat.tools.results import output_of, stream_output

P = ParamSpec("P")
R = TypeVar("R")

# The names that every provider accepts.
VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
BUILT_IN = "built in"


class ToolError(Exception):
    """Raise this in a tool to give the model a plain message as a failed result.

    `File`s may follow the message, and are returned with it.
    """


class BadCall(ToolError):
    """The tool did not run: there is none of that name, or the arguments do not fit it."""


class AnyTool(Protocol):
    """What can be offered to a model: a Python function, or a tool of an MCP server."""

    @property
    def name(self) -> str: ...
    @property
    def schema(self) -> ToolSchema: ...
    @property
    def is_async(self) -> bool: ...
    @property
    def approval(self) -> bool: ...
    @property
    def approver(self) -> str:
        """The Django permission of those who decide its calls, or "" if the user does."""

    @property
    def permission(self) -> str:
        """The Django permission that the user needs, or "" for none."""

    @property
    def timeout(self) -> float | None:
        """Seconds for one call, or None for the configured limit."""

    @property
    def source(self) -> str:
        """`BUILT_IN`, a file or module, or the name of an MCP server."""

    async def invoke(
        self, arguments: dict[str, Any], context: ToolContext | None, in_thread: InThread
    ) -> object:
        """Check the arguments as the model sent them, and run the tool."""


class Tool(Generic[P, R]):
    """A function that a model can call. Python code can still call it as before."""

    def __init__(
        self,
        function: Callable[P, R],
        approval: bool = False,
        permission: str = "",
        timeout: float | None = None,
        approver: str = "",
        files: bool = True,
        label: str = "",
    ) -> None:
        update_wrapper(self, function)
        self.approval, self.approver = approval or bool(approver), approver or ""
        self.permission, self.timeout, self.label = permission, timeout, label
        self.source = BUILT_IN if function.__module__.startswith("chat.") else function.__module__
        self._function = function
        self.name = function.__name__
        self.is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(
            function
        )
        if not VALID_NAME.fullmatch(self.name):
            raise TypeError(
                f"Providers refuse the tool name {self.name}. "
                "Use at most 64 ASCII letters, digits and underscores."
            )
        _check_options(self)
        description, argument_descriptions = _read_docstring(function)
        self.parameters = Parameters(function, argument_descriptions)
        self._reads_files = files and bool(self.parameters.context_names)
        self.schema = ToolSchema(self.name, description, self.parameters.json_schema())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    async def invoke(
        self, arguments: dict[str, Any], context: ToolContext | None, in_thread: InThread
    ) -> object:
        if context and self._reads_files:
            context = await context.with_files()
        abandoned = threading.Event()
        call = partial(self._call, arguments, context, abandoned.is_set)
        try:
            value = call() if self.is_async else await in_thread(call)
        finally:
            abandoned.set()
        # An async function under a sync decorator looks sync, yet returns a coroutine.
        value = await value if inspect.isawaitable(value) else value
        return await stream_output(value) if inspect.isasyncgen(value) else value

    def _call(
        self,
        arguments: dict[str, Any],
        context: ToolContext | None,
        is_abandoned: Callable[[], bool],
    ) -> object:
        """Validators and lazy results are the tool's code too, so they share its thread."""
        function: Callable[..., object] = self._function
        value = function(**self._keywords(arguments, context))
        is_async = inspect.isawaitable(value) or inspect.isasyncgen(value)
        return value if is_async else output_of(value, is_abandoned)

    def _keywords(self, arguments: dict[str, Any], context: ToolContext | None) -> dict[str, Any]:
        if context is None and self.parameters.needs_context:
            raise ToolError(f"{self.name} needs a user and a conversation, and this call has none.")
        try:
            values = self.parameters.validate(arguments)
        except ValidationError as error:
            raise BadCall(
                f"Invalid arguments. {_list_problems(error)}. "
                f"Call {self.name} again with a JSON object that fits its parameters."
            ) from error
        return values | dict.fromkeys(self.parameters.context_names, context)


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(
    *,
    approval: bool = False,
    approver: str = "",
    permission: str = "",
    timeout: float | None = None,
    files: bool = True,
    label: str = "",
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool of a function, sync or async, that has type annotations and a docstring.

    The model reads the docstring. Lines under a Google-style `Args:` describe the parameters.

    Args:
        approval: Pause before each call until the user allows it.
        approver: Pause before each call until someone with this Django permission allows it.
        permission: A Django permission, such as `shop.change_order`, that the user must have.
        timeout: Seconds for one call, in place of `AGENT_TOOL_TIMEOUT`.
        files: False leaves `context.files` empty, which saves reading them for each call.
        label: What a call did, such as "looked up an order", for the page's row of steps.
    """
    return partial(Tool, **options) if function is None else Tool(function, **options)


def _check_options(tool: AnyTool) -> None:
    for option, value in {"permission": tool.permission, "approver": tool.approver}.items():
        if value and not re.fullmatch(r"\w+\.\S+", str(value)):
            raise TypeError(
                f"The {option} of the tool {tool.name} is {value!r}. "
                'Write it as "app_label.codename".'
            )
    seconds = tool.timeout
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise TypeError(
            f"The timeout of the tool {tool.name} is {seconds!r}, but must be seconds above 0."
        )


def _list_problems(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors()
    )


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """Return what the docstring says of the function, and of each parameter."""
    try:
        docstring = docstring_parser.parse(function.__doc__, docstring_parser.DocstringStyle.GOOGLE)
    except docstring_parser.ParseError as error:
        raise TypeError(
            f"The docstring of the tool {function.__name__} cannot be read: {error} "
            "Write each line under `Args:` as `name: description`."
        ) from error
    description = (docstring.description or "").strip()
    if not description:
        raise TypeError(
            f"The tool {function.__name__} needs a docstring that tells the model what it does."
        )
    return description, {
        each.arg_name: " ".join(each.description.split())
        for each in docstring.params
        if each.description
    }
