"""Each scene yields a picture's name and height while the page shows it."""

import json
from io import BytesIO

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from chat import conf
from chat.models import Conversation
from tests.agents.conftest import edit
from tests.browser.actions import follow
from tests.browser.screenshots.stage import staged
from tests.support.chromium import find_chromium
from tests.support.migrated import migrated
from tests.support.provider import Call, Reply, Think
from tests.support.site import ROOT

WIDTH, SCALE = 1100, 1.5
SALES = (410, 380), (450, 395), (720, 370), (960, 385), (780, 400), (590, 390)
PLOT = """import matplotlib.pyplot as plt
import pandas as pd

pd.read_csv("{file}", index_col=0).plot.bar(title="{chart}", rot=0, figsize=(6, 2.8))
plt.tight_layout()
plt.savefig("{chart}.png")
"""


def written(text, *before, usage=(1480, 64, 1280)):
    """A reply that takes about as long as a model's."""
    pieces = (text[start : start + 12] for start in range(0, len(text), 12))
    return Reply(*before, *pieces, pace=0.08, usage=usage)


def chat(stage):
    page, texts = stage.page, stage.texts["chat"]
    stage.go(stage.agent.get_absolute_url())
    call = Call("find_order", {"number": "A-1042"})
    looking = written("", Think(texts["thought"]), call, usage=(1350, 48, 1280))
    stage.ask(texts["question"], looking, written(texts["answer"]))
    Conversation.objects.filter(agent=stage.agent).update(title=texts["title"])
    page.reload()
    page.locator(".section summary").first.click()
    page.locator("#composer textarea").focus()
    yield "chat", 640
    follow(page.locator(".about a"))
    follow(page.locator("#tabs [href*=stream]"))
    yield "inspect-stream", 760
    follow(page.locator("#tabs [href*=changes]"))
    yield "inspect-changes", 760
    stage.go(Conversation.objects.get(agent=stage.agent).get_absolute_url())


def compare(stage):
    page, texts = stage.page, stage.texts["compare"]
    stage.ask(texts["question"], written(texts["first"]))
    stage.provider.script(written(texts["second"]))
    page.locator(".act.compare").last.click()
    follow(page.locator("#compare-list").get_by_role("option", name="deepseek-v4-pro"))
    expect(page.locator("#choose-second")).to_be_visible()
    yield "compare", 560


def documents(stage):
    def cite(body):
        passages = json.loads(body["messages"][-1]["content"])["passages"]
        ids = {passage["document"]: passage["id"] for passage in passages}
        return written(texts["answer"].format(*map(ids.get, texts["files"])))

    page, texts = stage.page, stage.texts["documents"]
    stage.go(stage.agent.get_absolute_url())
    stage.provider.respond = cite
    stage.ask(texts["question"], Reply(Call("search_documents", {"query": texts["query"]})))
    page.locator("a.cite").first.click()
    expect(page.locator(".passage")).to_be_visible()
    yield "documents", 900


def analysis(stage):
    page, texts = stage.page, stage.texts["analysis"]
    rows = [texts["columns"], *([m, *s] for m, s in zip(texts["months"], SALES, strict=True))]
    table = "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    stage.go("/")
    upload = {"name": texts["file"], "mimeType": "text/csv", "buffer": table}
    page.locator("#attach input").set_input_files(upload)
    plotting = Reply(Call("run_python", {"code": PLOT.format(**texts)}))
    stage.ask(texts["question"], plotting, written(texts["answer"]))
    expect(page.locator(".returned img")).to_have_js_property("naturalWidth", 600)
    yield "analysis", 820


def agent(stage):
    stage.go(f"/agents/{stage.agent.name}/")
    yield "agent", 940


def evaluation(stage):
    def answer(body):
        is_edited = texts["addition"] in body["messages"][0]["content"]
        return written(answers[body["messages"][-1]["content"]][is_edited])

    def evaluate():
        stage.go(f"/agents/{stage.agent.name}/evaluations/")
        follow(page.locator("[action$=evaluate] .primary"))
        expect(page.locator("#results:not([hx-get])")).to_be_visible()

    page, texts, answers = stage.page, stage.texts["evaluation"], {}
    for question, wanted, *answers[question] in texts["cases"]:
        stage.agent.cases.create(name=question, question=question, contains=[wanted])
    stage.provider.respond = answer
    evaluate()
    edit(stage.agent, instructions=f"{stage.agent.current.instructions}\n{texts['addition']}")
    evaluate()
    page.locator("#broke summary").first.click()
    expect(page.locator("#broke .text").first).to_be_visible()
    yield "evaluation", 900


def save(page, height, path):
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.mouse.move(0, 0)
    page.wait_for_load_state("networkidle")
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)
    print(f"{path.name}: {path.stat().st_size // 1000} KB")


def take_all():
    migrated(conf.home())
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for language in ("en", "zh-CN"):
            with staged(browser, language, device_scale_factor=SCALE) as stage:
                for scene in (chat, compare, documents, analysis, agent, evaluation):
                    for name, height in scene(stage):
                        path = ROOT / f"docs/images/{name}{stage.texts['suffix']}.png"
                        save(stage.page, height, path)
