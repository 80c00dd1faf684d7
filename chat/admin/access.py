"""Who may read a conversation's words in the admin. The others see only its metadata."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest

from chat.models import Conversation


def reads_others(request: HttpRequest) -> bool:
    return request.user.has_perm("chat.read_others")


def may_read(request: HttpRequest, conversation: Conversation) -> bool:
    return conversation.owner_id == request.user.pk or reads_others(request)


def may_rerun(request: HttpRequest, conversation: Conversation) -> bool:
    return request.user.has_perm("chat.rerun") and may_read(request, conversation)


def readable(request: HttpRequest) -> Q:
    """`may_read` as a condition on conversations."""
    return Q(owner__isnull=False) if reads_others(request) else Q(owner=request.user.pk)


if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin
