"""A tool for `AGENT_TOOLS` that returns files."""

from io import BytesIO

from PIL import Image

from agentsite import File, tool

TABLE = "城市,销量,备注\n" + "杭州,12,这一行很长，所以在手机上整张表需要横向滚动才能看完\n" * 30


@tool
def run_python(code: str) -> list[str | File]:
    """Stands where the sandbox would, which not every machine has."""
    Image.new("RGB", (900, 500), "teal").save(chart := BytesIO(), "PNG")
    return ["30 rows", File("销售 图.png", chart.getvalue()), File("清洗后.csv", TABLE.encode())]
