"""Takes a page through its main states, in any language."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.actions import follow, open_account_menu, open_models, open_tools
from tests.support.provider import Call, Gate, Reply, Response, Think

SETTINGS = {"AGENT_TOOLS": Path(__file__).with_name("tools.py")}
CODE = (
    "Here is the whole function:\n\n```python\n"
    "async def measure(pool: Pool, rounds: int = 100) -> list[float]:\n"
    "    delays = []  # one for each round, in seconds, and in the order in which they were taken\n"
    + "    delays.append(await pool.probe(name='first', timeout=2.5))\n"
    * 6
    + "    return sorted(delays)\n```\n\n"
    f"| Pool | Median |\n|---|--:|\n| {'small_' * 20} | 12 ms |\n\n- [x] measured\n- [ ] tuned"
)
MATHS = (
    "From $5 to $10, so $x^2$ grows. **注意：**根是\n\n"
    "$$x = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}$$\n\n"
    f"$$S = {' + '.join(f'a_{{{n}}}' for n in range(30))}$$"
)


def states(page, provider):
    """Yields the name of each state while the page is in it."""

    def ask(text, *replies, until):
        expect(page.locator("#send")).to_be_visible()
        provider.script(*replies)
        page.locator("#composer textarea").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator(until)).to_be_visible()
        page.wait_for_load_state()

    def rest():
        expect(page.locator("[sse-connect]")).to_have_count(0)

    yield "empty"
    open_models(page)
    yield "models"
    page.keyboard.press("Escape")
    ask(
        "杭州的天气怎么样？",
        Reply(
            Think("用户想知道杭州的天气，我来查一下。"), Call("get_weather", {"address": "杭州"})
        ),
        Reply(
            Think("整理一下结果。"), "杭州今天**多云**，", gate := Gate(timeout=600), "适合出门。"
        ),
        until=".markdown strong",
    )
    yield "streaming"
    gate.open()
    rest()
    yield "tool"
    ask("Note it", Reply(Call("note", {"text": "Take an umbrella"})), until=".approval")
    rest()
    yield "approval"
    broke = Response(402, {"error": {"message": "Insufficient Balance"}})
    ask("Never mind", broke, until=".failed .notice")
    rest()
    yield "error"
    ask("Show the code", Reply(CODE), until=".markdown table")
    rest()
    yield "code"
    ask("Solve it", Reply(MATHS), until="mfrac")
    rest()
    yield "maths"
    page.locator("#share").click()
    page.locator("#share-dialog [name=steps]").check()
    page.locator("#share-dialog .primary").click()
    link, conversation = page.locator(".made [readonly]").input_value(), page.url
    yield "share"
    page.goto(link)
    yield "shared"
    page.goto(conversation)
    page.locator(".compare").last.click()
    expect(page.locator("#compare-list .active")).to_be_visible()
    provider.script(Reply("It has no real roots."))
    follow(page.locator("#compare-list .active"))
    expect(page.locator("#choose-second")).to_be_visible()
    page.locator(".compare").last.click()
    expect(page.locator("#compare-list .active")).to_be_visible()
    yield "comparison"
    page.keyboard.press("Escape")
    follow(page.locator("#choose-first"))
    page.locator(".edit").last.click()
    open_tools(page)
    yield "editor and tools"
    page.locator("#prompt").click()
    expect(page.locator("#prompt-dialog")).to_be_visible()
    yield "prompt"
    page.goto(page.locator("article a[href*=inspect]").first.evaluate("link => link.href"))
    yield "inspect"
    follow(page.locator(".brand"))
    page.locator("[data-row]").first.hover()
    page.locator("[data-row] .dots").first.click()
    page.locator("#row-menu [value=select]").click()
    page.locator("#selection [popovertarget]").click()
    yield "selection"
    page.keyboard.press("Escape")
    open_account_menu(page)
    follow(page.locator("a[href$=transfer]"))
    expect(page.locator("[type=file]:not([multiple])")).to_be_visible()
    yield "import"
    page.go_back()
    open_account_menu(page)
    follow(page.locator("#sign-out button"))
    expect(page.locator("[type=password]")).to_be_visible()
    yield "sign-in"
