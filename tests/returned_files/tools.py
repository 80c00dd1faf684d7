"""Tools for `AGENT_TOOLS` that read and return files."""

from io import BytesIO
from zipfile import ZipFile

from PIL.PngImagePlugin import PngInfo

from agentsite import File, ToolContext, tool
from tests.attachments.samples import picture

TODAY = {"time": "9:00", "colour": "teal", "cell": "1", "line": 0}
SEEN = []


@tool
def write(name: str, text: str):
    """Write a file."""
    return ["Written.", File(name, text.encode())]


@tool
async def look(context: ToolContext | None = None):
    """Show the files."""
    return [[file.name, file.data.decode()] for file in context.files]


@tool(approval=True)
def look_if_allowed(context: ToolContext):
    """Name the files."""
    return [file.name for file in context.files]


@tool(files=False)
def count(context: ToolContext):
    """Count the files."""
    return len(context.files)


@tool
def first_line(context: ToolContext, signed: bool = False):
    """Cut the newest file down to its first line."""
    SEEN.append(context.files)
    line = context.files[-1].data.splitlines()[TODAY["line"]]
    return [context.user.username if signed else "Done.", File("head.txt", line)]


@tool
def report():
    """Draw a chart and write a workbook, each with the time in it."""
    (info := PngInfo()).add_text("Creation Time", TODAY["time"])
    with ZipFile(book := BytesIO(), "w") as parts:
        parts.writestr("docProps/core.xml", TODAY["time"])
        parts.writestr("xl/sheet1.xml", TODAY["cell"])
    chart = picture(colour=TODAY["colour"], pnginfo=info)
    return [File("图表.png", chart), File("book.xlsx", book.getvalue())]
