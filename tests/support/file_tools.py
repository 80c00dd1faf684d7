"""Tools for `AGENT_TOOLS` that read and return files."""

from agentsite import File, ToolContext, tool


@tool
def first_line(context: ToolContext) -> list[str | File]:
    """Cut the newest file down to its first line."""
    return ["Done.", File("首行 #1.txt", context.files[-1].data.splitlines()[0])]


@tool
def draw() -> File:
    """Return a page."""
    return File("图 100%.html", b"<script>alert(1)</script>")
