"""Has passages and queries embedded, and keeps track of whether the provider works.

One process at a time embeds passages, under a lease. What is left to do is whatever has no vector,
so a kill, a failure and a change of model all end the same way.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from chat import conf
from chat.agent.notices import Notice
from chat.calls.embedding import embed
from chat.conf import limits
from chat.models import Agent, Document, Embedder, LedgerEntry, Passage
from chat.models.clock import is_recent
from chat.providers.catalog import Provider, ProviderSettingError
from chat.providers.embeddings import MAX_TEXTS, NotEmbedded
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line
from chat.search import vectors
from chat.search.lease import RENEW_SECONDS, Lease

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 30
REST = timedelta(seconds=30)  # for a provider that has failed
QUERY_SECONDS = 5  # someone waits for this one
SHORTEST = 100  # characters, of a text that is cut until the model takes it
PROBE = "Hello."


class EmbeddingStatus(NamedTuple):
    model: str
    embedded: int = 0  # passages
    waiting: int = 0
    left_out: int = 0  # past the limit, or refused
    problem: str = ""


def embedding_status(documents: QuerySet[Document]) -> EmbeddingStatus | None:
    """None if search by meaning is off."""
    try:
        if (provider := conf.embedding_provider()) is None:
            return None
    except (conf.OptionError, ProviderSettingError) as error:
        return EmbeddingStatus(conf.option("AGENT_EMBEDDING_MODEL"), problem=str(error))
    embedder = embedder_of(provider)
    ready = documents.filter(state=Document.State.READY).exclude(agent=None)
    total = sum(ready.values_list("passage_count", flat=True))
    wanted = done = refused = 0
    problem = embedder.problem
    for agent_id, owner_id in set(ready.values_list("agent", "agent__owner")):
        sizes = vectors.within_limit(ready.filter(agent=agent_id))
        rows = vectors.made_by(embedder).filter(passage__document__in=sizes)
        size, stored = sum(sizes.values()), rows.count()
        wanted, done = wanted + size, done + stored
        refused += rows.filter(data=b"").count()
        if stored < size and not may_spend(owner_id):
            problem = problem or Notice("embedding_overspent")
    left_out = total - wanted + refused
    return EmbeddingStatus(embedder.model, done - refused, wanted - done, left_out, problem)


def usable_provider() -> Provider | None:
    """A mistake in the settings is for the checks and the status to report."""
    with suppress(conf.OptionError, ProviderSettingError):
        return conf.embedding_provider()
    return None


def embedder_of(provider: Provider) -> Embedder:
    """Unsaved, if the model has never been called."""
    name = provider.model_name
    return Embedder.objects.filter(model=name).first() or Embedder(model=name)


def is_resting(embedder: Embedder) -> bool:
    return embedder.failed_at is not None and is_recent(embedder.failed_at, REST)


def may_spend(user_id: Any) -> bool:
    limit = limits.daily_dollars()
    return limit is None or user_id is None or LedgerEntry.objects.spent_today(user_id) < limit


async def embed_query(
    provider: Provider, embedder: Embedder, query: str, user_id: Any
) -> list[float] | None:
    try:
        (vector,) = await embed(provider, [query], user_id, seconds=QUERY_SECONDS, retries=0)
    except NotEmbedded as error:
        if not error.may_be_input:  # which would say nothing about anyone else's query
            await _note_failure(embedder, error)
        return None
    await _note_success(embedder, len(vector))
    return vector


def start_embedding() -> Future[None] | None:
    """Have this process embed what waits, in the background. It returns at once."""
    return runtime.in_background(embed_waiting()) if usable_provider() else None


async def keep_embedding() -> None:
    """Catch up after a failure, a kill or a change of model, for as long as this server lives."""
    while usable_provider():
        await embed_waiting()
        await asyncio.sleep(SWEEP_SECONDS)


async def embed_waiting(*, at_once: bool = False) -> None:
    """Until all is embedded, the provider fails, or it proves to be in another process's hands.

    `at_once` gives a provider that has just failed no rest.
    """
    if (provider := usable_provider()) is None:
        return
    try:
        embedder = await runtime.read(embedder_of, provider)
        if is_resting(embedder) and not at_once:
            return
        while waiting := await runtime.read(_waiting, embedder):
            owner_id, ids = waiting
            async with _lease(embedder) as held:
                for first in range(0, len(ids), MAX_TEXTS):
                    if not held.is_set():
                        return
                    if not await runtime.read(may_spend, owner_id):
                        break
                    batch = ids[first : first + MAX_TEXTS]
                    await _embed_passages(provider, embedder, batch, owner_id)
    except NotEmbedded as error:
        with suppress(*DATABASE_ERRORS):
            await _note_failure(embedder, error)
    except DATABASE_ERRORS as error:
        logger.warning("Passages are not embedded yet: %s", first_line(error))


def _waiting(embedder: Embedder) -> tuple[Any, list[int]] | None:
    """An owner who may spend more today, and the passages of one agent that lack a vector."""
    for agent in Agent._base_manager.filter(Exists(Document.objects.filter(agent=OuterRef("pk")))):
        if not may_spend(agent.owner_id):
            continue
        passages = Passage.objects.filter(document__in=vectors.within_limit(agent.documents.all()))
        if ids := list(_lacking(passages, embedder).values_list("pk", flat=True)):
            return agent.owner_id, ids
    return None


def _lacking(passages: QuerySet[Passage], embedder: Embedder) -> QuerySet[Passage]:
    return passages.exclude(Exists(vectors.made_by(embedder).filter(passage=OuterRef("pk"))))


async def _embed_passages(
    provider: Provider, embedder: Embedder, ids: list[int], owner_id: Any
) -> None:
    ready = Passage.objects.filter(pk__in=ids, document__in=Document.objects.ready())
    columns = _lacking(ready, embedder).values_list("pk", "text")
    if rows := await runtime.read(lambda: list(columns.all())):
        passages, texts = map(list, zip(*rows, strict=True))
        found = await _vectors_of(provider, embedder, texts, owner_id)
        await runtime.write(vectors.store, embedder, dict(zip(passages, found, strict=True)))


async def _vectors_of(
    provider: Provider, embedder: Embedder, texts: list[str], user_id: Any
) -> list[list[float]]:
    """A text that the model refuses, even in part, gets an empty one and holds up no other."""

    async def ask(texts: list[str]) -> list[list[float]]:
        retries = 0 if embedder.problem else conf.retries()
        found = await embed(provider, texts, user_id, seconds=conf.idle_timeout(), retries=retries)
        await _note_success(embedder, len(found[0]))
        return found

    async def if_taken(texts: list[str]) -> list[list[float]]:
        try:
            return await ask(texts)
        except NotEmbedded as error:
            if error.may_be_input:
                return []
            raise

    async def alone(text: str) -> list[float]:
        while not (found := await if_taken([text])) and len(text) > SHORTEST:
            text = text[: len(text) // 2]
        return found[0] if found else []

    if together := await if_taken(texts):
        return together
    await ask([PROBE])  # if this is refused too, the texts are not the cause
    return [await alone(text) for text in texts]


async def _note_success(embedder: Embedder, dimensions: int) -> None:
    if embedder.problem or embedder.dimensions != dimensions:
        await _note(embedder, dimensions=dimensions, problem="", failed_at=None)


async def _note_failure(embedder: Embedder, error: NotEmbedded) -> None:
    if not embedder.problem:
        logger.warning("Search by meaning has failed, and keywords go on: %s", error.message)
    await _note(embedder, problem=error.message, failed_at=timezone.now())


async def _note(embedder: Embedder, **values: Any) -> None:
    vars(embedder).update(values)
    await runtime.write(lambda: _row(embedder).update(**values))


def _row(embedder: Embedder) -> QuerySet[Embedder]:
    Embedder.objects.bulk_create([Embedder(model=embedder.model)], ignore_conflicts=True)
    return Embedder.objects.filter(model=embedder.model)


@asynccontextmanager
async def _lease(embedder: Embedder) -> AsyncIterator[asyncio.Event]:
    """The event is set while this process has it."""
    lease, held = Lease(await runtime.write(_row, embedder)), asyncio.Event()

    async def keep() -> None:
        with suppress(*DATABASE_ERRORS):
            while held.is_set():
                await asyncio.sleep(RENEW_SECONDS)
                if not await runtime.write(lease.renew):
                    break
        held.clear()

    if await runtime.write(lease.take):
        held.set()
    keeping = asyncio.create_task(keep())
    try:
        yield held
    finally:
        keeping.cancel()
        await runtime.write(lease.release)
