"""The docs name every setting, command and flag, their links resolve, and the Chinese keeps up."""

import argparse
import re

import pytest
from django.core.management import get_commands, load_command_class
from django.core.management.base import BaseCommand

from tests.support.site import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
ENGLISH_ONLY = {"architecture.md", "development.md", "performance.md"}
TRANSLATIONS = {
    page: ROOT / "docs/zh-CN" / page.name for page in MANUAL if page.name not in ENGLISH_ONLY
}
PAGES = [
    *sorted(ROOT.glob("README*.md")),
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
CODE_BLOCK = re.compile(r"^```.*?^```", re.M | re.S)
COMMANDS = sorted(name for name, app in get_commands().items() if app in ("agentsite", "chat"))


def flags(parser):
    return set(re.findall(r"(?:\[|\| )(--?[\w-]+)", parser.format_usage()))


def flags_of_subcommands(parser):
    actions = [each for each in parser._actions if each.nargs == argparse.PARSER]
    return {flag for each in actions for sub in each.choices.values() for flag in flags(sub)}


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor, which may be empty, of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def path_of(page):
    return page.relative_to(ROOT).as_posix()


def test_the_settings_page_lists_the_options_that_the_code_reads():
    sources = [*ROOT.glob("agentsite/**/*.py"), *ROOT.glob("chat/**/*.py")]
    code = "".join(path.read_text("utf-8") for path in sources)
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("settings", "limits"))
    internal = {"AGENT_ENV_FILES", "AGENT_SCRIPTED_PROVIDER"}
    read = set(re.findall(r'"(AGENT_[A-Z_]+)"', code)) - internal
    assert set(re.findall(r"^\| `(AGENT_[A-Z_]+)`", page, re.M)) == read


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "runserver"])
def test_the_commands_page_lists_each_command_with_its_flags(name):
    parser = load_command_class(get_commands()[name], name).create_parser("agentsite", name)
    own = flags(parser) - flags(BaseCommand().create_parser("agentsite", name))
    own |= flags_of_subcommands(parser) - {"-h"}
    page = (ROOT / "docs/terminal.md").read_text("utf-8")
    usage = re.search(rf"^\| `{name}\b([^`]*)`", page, re.M)[1]
    assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", usage)) == own


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_links_lead_to_files(page):
    assert [file for file, _ in links(page) if not file.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_anchors_lead_to_one_heading(page):
    anchored = [(file, anchor) for file, anchor in links(page) if anchor]
    assert [(file, anchor) for file, anchor in anchored if anchors(file).count(anchor) != 1] == []


@pytest.mark.parametrize(
    "name", ["README.md", "README.zh-CN.md", "docs/README.md", "docs/zh-CN/README.md"]
)
def test_every_page_is_listed(name):
    pages = [TRANSLATIONS.get(page, page) for page in MANUAL] if "zh-CN" in name else MANUAL
    listed = {file for file, _ in links(ROOT / name)}
    assert {page.resolve() for page in pages if page != ROOT / name} - listed == set()


@pytest.mark.parametrize("page", TRANSLATIONS, ids=path_of)
def test_a_translation_has_the_same_sections_rows_code_and_names(page):
    def outline(each):
        return {
            "headings and rows": re.findall(r"^(#+ |\|)", prose(each), re.M),
            "code": CODE_BLOCK.findall(each.read_text("utf-8")),
            "names": set(re.findall(r"`(--[\w-]+|[A-Z][A-Z_]{3,})", prose(each))),
        }

    assert outline(TRANSLATIONS[page]) == outline(page)


def test_the_pages_that_the_code_cites_exist():
    sources = [
        path for top in ("agentsite", "chat", "tests") for path in ROOT.glob(f"{top}/**/*.py")
    ]
    code = "".join(path.read_text("utf-8") for path in sources)
    assert set(re.findall(r"\bdocs/([\w-]+\.md)", code)) - {page.name for page in MANUAL} == set()
