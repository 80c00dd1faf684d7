"""Reads the sidebar's lists, a page at a time: the pinned, the recent, a folder, the archive."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from chat.models import Conversation, Folder, Run

PAGE_SIZE = 40
FIRST_FOLDERS = 6
ORDER = ("-updated_at", "-pk")
# What one request draws again. Past these, a list loads as it comes into view.
MAX_KEPT_ROWS, MAX_KEPT_LISTS = 5000, 20
ZONE_COOKIE = "chat_zone"

# The name of a folder's list is its id.
PINNED, RECENT, ARCHIVE = "pinned", "recent", "archive"
ALL_FOLDERS = "folders"

# An archived conversation keeps its pin and its folder, and so goes back to where it was.
CHANGES = {
    "pin": {"is_pinned": True, "is_archived": False},
    "unpin": {"is_pinned": False},
    "archive": {"is_archived": True},
    "restore": {"is_archived": False},
}

# How many rows the page has of each list that is open.
Shown = dict[str, int]


@dataclass(frozen=True, slots=True)
class Row:
    """Only the first row of a group has a heading."""

    heading: str
    item: Conversation


@dataclass(frozen=True, slots=True)
class Page:
    """With no rows and `has_more`, it is a list that has not been read."""

    name: str
    rows: list[Row] = field(default_factory=list)
    has_more: bool = True

    @property
    def last(self) -> Conversation | None:
        return self.rows[-1].item if self.rows else None


@dataclass(frozen=True, slots=True)
class Section:
    """A folder, or the archive."""

    title: str
    page: Page
    is_open: bool


def list_context(
    request: HttpRequest, current: UUID | None = None, shown: Shown | None = None
) -> dict[str, Any]:
    """The sidebar as the page has `shown` it, or else with only the `current` one's list open."""
    owned = Conversation.objects.filter(owner=request.user.pk)
    names = {str(id): name for id, name in Folder.objects.names_of(request.user).items()}
    opened = {PINNED: 0, RECENT: 0} | (shown or {})
    pages = _read(request, {k: n for k, n in opened.items() if k in names or _is_fixed(k)})

    # The open conversation has a row, however far down its own is.
    further = None
    if current and not _holds(pages, current):
        further = as_rows(owned.filter(pk=current)).first()
    if further and further.is_listed and shown is None and (name := _list_of(further)) not in pages:
        opened[name], pages[name] = 0, read_page(request, name)
    if further and (
        not further.is_listed or _list_of(further) not in pages or _holds(pages, further.pk)
    ):
        further = None

    def section(name: str, title: str) -> Section:
        return Section(title, pages.get(name) or Page(name), name in opened)

    has_all = ALL_FOLDERS in opened or len(names) <= FIRST_FOLDERS + 1
    folders = [
        section(name, title)
        for place, (name, title) in enumerate(names.items())
        if has_all or place < FIRST_FOLDERS or name in opened
    ]
    # Without the whole order, as in `exists`, SQLite would use the index of all that is owned.
    has_archive = _members(request.user, ARCHIVE).order_by(*ORDER).values("pk").first()
    return {
        "further": further,
        "folders": folders,
        "more_folders": len(names) - len(folders),
        "shows_all_folders": ALL_FOLDERS in opened,
        "archive": has_archive and section(ARCHIVE, _("Archived")),
        "pinned": pages[PINNED],
        "recent": pages[RECENT],
        "has_relayed": owned.filter(kind=Conversation.Kind.RELAY).exists,
        "zone": request.COOKIES.get(ZONE_COOKIE, ""),
    }


def read_page(
    request: HttpRequest,
    name: str,
    after: tuple[datetime, UUID] | None = None,
    size: int = PAGE_SIZE,
) -> Page:
    found = as_rows(_members(request.user, name))
    zone = reader_zone(request)
    today = timezone.now().astimezone(zone).date()
    group = _("Today")  # the list always has this heading, for a row to move under
    if after:
        time, id = after
        found = found.filter(Q(updated_at__lt=time) | Q(pk__lt=id), updated_at__lte=time)
        group = _group(time.astimezone(zone).date(), today)
    items, rows = list(found[: size + 1]), []
    for item in items[:size]:
        before = group
        if name == RECENT:
            group = _group(item.updated_at.astimezone(zone).date(), today)
        rows.append(Row("" if group == before else group, item))
    return Page(name, rows, len(items) > size)


def as_rows(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    live = Run.objects.live().filter(conversation=OuterRef("pk")).order_by().values("state")
    place = ("kind", "is_pinned", "is_archived", "folder")
    shown = conversations.only("title", "updated_at", "agent_name", "agent_title", *place)
    return shown.order_by(*ORDER).annotate(live_state=Subquery(live))


def reader_zone(request: HttpRequest) -> tzinfo:
    """The page's script puts the browser's time zone in a cookie."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(request.COOKIES.get(ZONE_COOKIE, ""))
    return timezone.get_current_timezone()


def _members(user: Any, name: str) -> QuerySet[Conversation]:
    """Each filter repeats the condition of an index, which holds that list and little else."""
    owned = Conversation.objects.filter(owner=user)
    if name == ARCHIVE:
        return owned.filter(is_archived=True)
    if name == PINNED:  # on its own, with no order, this uses the index of the pinned
        ids = owned.filter(is_pinned=True).values("pk")
        return Conversation.objects.filter(pk__in=ids, is_archived=False)
    others = Conversation.objects.filter(is_archived=False, is_pinned=False)
    if name == RECENT:
        return others.filter(owner=user, kind=Conversation.Kind.CHAT, folder=None)
    return others.filter(folder=UUID(name), folder__owner=user)


def _list_of(conversation: Conversation) -> str:
    if conversation.is_archived:
        return ARCHIVE
    return PINNED if conversation.is_pinned else str(conversation.folder_id or RECENT)


def _is_fixed(name: str) -> bool:
    return name in (PINNED, RECENT, ARCHIVE)


def _read(request: HttpRequest, wanted: Shown) -> dict[str, Page]:
    pages, left = {}, MAX_KEPT_ROWS
    for name, count in list(wanted.items())[:MAX_KEPT_LISTS]:
        pages[name] = read_page(request, name, size=max(min(count, left), PAGE_SIZE))
        left -= len(pages[name].rows)
    return pages


def _holds(pages: dict[str, Page], id: UUID) -> bool:
    return any(row.item.pk == id for page in pages.values() for row in page.rows)


def _group(day: date, today: date) -> str:
    age = (today - day).days
    if age < 1:
        return _("Today")
    if age == 1:
        return _("Yesterday")
    if age <= 7:
        return _("Previous 7 days")
    return _("Previous 30 days") if age <= 30 else date_format(day, "YEAR_MONTH_FORMAT")
