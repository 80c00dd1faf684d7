"""This process's copy of each provider's model list, fetched in the background."""

import asyncio
import logging
import time
from dataclasses import dataclass

from chat.providers.catalog import Provider
from chat.providers.listing import NoListing, list_models
from chat.runtime.database import spawn

logger = logging.getLogger(__name__)

KEEP_SECONDS = 600
RETRY_SECONDS = 30


@dataclass(slots=True)
class Listing:
    models: list[str] | None = None  # None until the first try has ended
    expires: float = 0
    task: asyncio.Task[None] | None = None


_listings: dict[tuple[str, str], Listing] = {}


async def listed(providers: list[Provider], wait: float) -> dict[str, list[str]]:
    """The lists that are there within `wait` seconds. An old one serves while it is renewed."""
    listings = {provider.name: _renewed(provider) for provider in providers}
    if first := [each.task for each in listings.values() if each.task and each.models is None]:
        await asyncio.wait(first, timeout=wait)
    return {name: each.models for name, each in listings.items() if each.models is not None}


def _renewed(provider: Provider) -> Listing:
    listing = _listings.setdefault((provider.name, provider.base_url), Listing())
    if time.monotonic() >= listing.expires and (listing.task is None or listing.task.done()):
        listing.task = spawn(_fetch(provider, listing))
    return listing


async def _fetch(provider: Provider, listing: Listing) -> None:
    try:
        listing.models, seconds = await list_models(provider), KEEP_SECONDS
    except NoListing as error:
        logger.info("%s gave no model list: %s.", provider.name, error)
        listing.models, seconds = listing.models or [], RETRY_SECONDS
    listing.expires = time.monotonic() + seconds
