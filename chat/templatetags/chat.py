"""Tags and filters for the page: its languages, its limits, and how values are worded."""

import json

from django import template
from django.conf import settings
from django.template.defaultfilters import stringfilter
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _

from chat.agent.text import repair_text
from chat.conf import limits
from chat.models import ModelCall, Run
from chat.models.message import ROLE_NAMES
from chat.models.model_call import Cost
from chat.tools.tool import BUILT_IN
from chat.transfer.products import outline
from chat.views.http import bodies
from chat.views.notices import as_sentence, translated

LANGUAGES = {"en": "English", "zh-hans": "简体中文"}
KINDS_LEFT_OUT = {
    outline.FILE: gettext_lazy("file"),
    outline.PICTURE: gettext_lazy("picture"),
    outline.RECORDING: gettext_lazy("sound or video"),
    outline.CITATION: gettext_lazy("citation"),
    outline.HIDDEN: gettext_lazy("hidden message"),
    outline.INSTRUCTIONS: gettext_lazy("custom instructions"),
    outline.NOTICE: gettext_lazy("server notice"),
    "other": gettext_lazy("other"),
}

register = template.Library()
register.filter("translated", stringfilter(translated))
register.filter("as_sentence", stringfilter(as_sentence))


@register.simple_tag
def other_languages() -> list[tuple[str, str]]:
    """Those of ours that the project lets a reader switch to."""
    if "django.middleware.locale.LocaleMiddleware" not in settings.MIDDLEWARE:
        return []
    offered = dict(settings.LANGUAGES).keys() - {get_language()}
    return [(code, name) for code, name in LANGUAGES.items() if code in offered]


@register.simple_tag
def largest_file() -> str:
    """As text, so that no locale groups its digits."""
    return str(limits.attachment_bytes())


@register.simple_tag
def most_files() -> str:
    return str(bodies.most_files())


@register.filter
def numbered(subject: Run | ModelCall) -> str:
    name = _("run %(id)s") if isinstance(subject, Run) else _("model call %(id)s")
    return name % {"id": subject.pk}


@register.filter
def role_name(role: str) -> str:
    """Of a message in a recorded request, which may have any role."""
    return str(ROLE_NAMES.get(role, role))


@register.filter
def kind_name(kind: str) -> str:
    """Of something that an import left out. Another product's own name for it stays."""
    return str(KINDS_LEFT_OUT.get(kind, kind))


@register.filter
def source_name(source: str) -> str:
    """Of a group of tools."""
    return _("built in") if source == BUILT_IN else source


@register.filter
def readable_json(text: str) -> str:
    """JSON with its `\\u` escapes spelled out. Anything else stays as it is."""
    if "\\u" not in text:
        return text
    try:
        return repair_text(json.dumps(json.loads(text), ensure_ascii=False))
    except (ValueError, RecursionError):
        return text


@register.filter
def duration(milliseconds: int) -> str:
    if milliseconds < 1000:
        return _("%d ms") % milliseconds
    return _("%s s") % f"{milliseconds / 1000:.{1 if milliseconds < 10_000 else 0}f}"


@register.filter
def dollars(cost: Cost) -> str:
    """With two significant digits at least, so that a small cost never looks like none."""
    if not cost.dollars:
        return "$0" if cost.is_whole else _("cost unknown")
    amount = f"${cost.dollars:.{max(2, 1 - cost.dollars.adjusted())}f}"
    return amount if cost.is_whole else _("%s and an unknown cost") % amount
