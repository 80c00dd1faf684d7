"""Says what works and, where something does not, how to fix it."""

import asyncio
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management.base import BaseCommand

from chat import conf
from chat.calls.providers import is_local
from chat.management.doctor import installation
from chat.management.doctor.embeddings import check_embeddings
from chat.management.doctor.installation import Finding
from chat.management.doctor.providers import check_providers, check_unused
from chat.providers.catalog import Provider, ProviderSettingError
from chat.search.embedding import usable_provider
from chat.terminal.printer import BOLD, RED, Screen

Section = tuple[str, Iterable[Finding]]


class Command(BaseCommand):
    help = "Check the settings, database, MCP servers and providers. Each provider gets a question."
    requires_system_checks = []  # a mistake in the settings is a finding

    def handle(self, **options: Any) -> None:
        screen, problems = Screen(sys.stdout), 0
        for title, findings in sections():
            screen.write(f"{title}\n", BOLD)
            for finding in findings:
                has_failed = finding.verdict == "FAIL"
                problems += has_failed
                text = finding.text.replace("\n", " ")
                screen.write(f"  {finding.verdict:<4}  {text}\n", RED if has_failed else "")
        screen.write(f"\nProblems found: {problems}\n")
        if problems:
            sys.exit(1)


def sections() -> Iterator[Section]:
    yield "Settings", installation.check_settings()
    yield "Network", installation.check_network()
    yield "Database", installation.check_database()
    yield "Sandbox", installation.check_sandbox()
    if conf.option("AGENT_MCP_CONFIG"):
        yield "MCP servers", installation.check_mcp_servers()
    try:
        providers = conf.providers()
        conf.idle_timeout()
    except (conf.OptionError, ProviderSettingError):
        yield "Providers", [Finding("note", "Not checked until the settings above are fixed")]
        return
    results = asyncio.run(check_providers(providers))
    for provider, findings in zip(providers, results, strict=True):
        yield title(provider, is_default=provider is providers[0]), findings
    if unused := check_unused(providers):
        yield "Other providers", unused
    if embedding := usable_provider():
        yield "Search by meaning", check_embeddings(embedding)


def title(provider: Provider, is_default: bool) -> str:
    name = f"Provider {provider.name}" + (" (default)" if is_default else "")
    if is_local(provider):
        return name
    key = f"the key in {provider.profile.key_name}" if provider.api_key else "no key"
    return f"{name} at {provider.base_url}, with {key}"
