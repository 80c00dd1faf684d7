"""The `web_search` tool, on SearXNG's JSON API: https://docs.searxng.org/dev/search_api.html"""

import httpx
from pydantic import BaseModel, ValidationError

from chat.net import ClientFor
from chat.tools.tool import AnyTool, ToolError, tool

TIMEOUT = 20.0
MAX_RESULTS = 8
MAX_EXCERPT = 400
FIXES = {
    403: "Add `json` to `search.formats` in its settings.yml and restart it.",
    404: "Check AGENT_SEARXNG_URL.",
    429: "Wait, or turn off `server.limiter` in its settings.yml.",
}


class SearchHit(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None

    def __str__(self) -> str:
        lines = (_line(self.title), self.url, _line(self.content))
        return "\n".join(filter(None, lines))


class SearchPage(BaseModel):
    results: list[SearchHit]
    unresponsive_engines: list[tuple[str, str]] = []


def search_tool(searxng_url: str, client_for: ClientFor) -> AnyTool:
    base = httpx.URL(searxng_url)
    endpoint = base.copy_with(path=base.path.rstrip("/").removesuffix("/search") + "/search")

    @tool
    async def web_search(query: str) -> str:
        """Search the web."""
        if not query.strip():
            raise ToolError("The query is empty. Give words to search for.")
        answer = await _ask(client_for, endpoint.copy_merge_params({"q": query, "format": "json"}))
        if results := [each for each in answer.results if each.url]:
            return "\n\n".join(map(str, results[:MAX_RESULTS]))
        if failed := ", ".join(": ".join(each) for each in answer.unresponsive_engines):
            raise _unavailable(f"found nothing, and some of its engines failed ({failed}).")
        return "No results. Try other words."

    return web_search


async def _ask(client_for: ClientFor, url: httpx.URL) -> SearchPage:
    try:
        response = await client_for(str(url)).get(url, timeout=TIMEOUT)
    except httpx.TimeoutException as error:
        raise _unavailable("did not answer in time.") from error
    except httpx.HTTPError as error:
        raise _unavailable(f"could not be reached at {url.host}.") from error
    if response.is_redirect:
        raise _unavailable(
            "answered with a redirect. The cause is a !!bang in the query, or an "
            "AGENT_SEARXNG_URL that is not its final address."
        )
    if not response.is_success:
        status = response.status_code
        raise _unavailable(f"answered HTTP {status}. {FIXES.get(status, 'Its log may say why.')}")
    try:
        return SearchPage.model_validate_json(response.content)
    except ValidationError as error:
        raise _unavailable("sent no search results. Check AGENT_SEARXNG_URL.") from error


def _line(text: str | None) -> str:
    return " ".join((text or "").split())[:MAX_EXCERPT]


def _unavailable(what_happened: str) -> ToolError:
    return ToolError(f"SearXNG {what_happened} Tell the user; do not guess.")
