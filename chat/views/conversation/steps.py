"""Stores whether a user wants the steps of finished answers open."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from chat.models import Preferences


@require_POST
@login_required
def keep_open(request: HttpRequest) -> HttpResponse:
    Preferences.objects.remember(request.user.pk, steps_open="open" in request.POST)
    return HttpResponse(status=204)
