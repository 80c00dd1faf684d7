from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_save, pre_delete
from django.utils.translation import gettext_lazy as _


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = _("Chat")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from chat.conf.checks import check_options, check_prices
        from chat.conf.setup_checks import check_setup

        checks.register(check_options)
        checks.register(_check_tools)
        checks.register(check_prices)
        checks.register(check_setup)
        for model in ("Evaluation", "Rating"):
            pre_delete.connect(_delete_its_conversations, sender=self.get_model(model))
        post_save.connect(_follow_the_owner, sender=self.get_model("Agent"))


def _delete_its_conversations(instance: Any, **signal: Any) -> None:
    from chat.runs.evaluation_deletion import delete_with  # too much for every command to import

    delete_with(instance)


def _follow_the_owner(instance: Any, created: bool, update_fields: Any, **signal: Any) -> None:
    from chat.runs.evaluation_deletion import take_from_former_owners

    if not created and (update_fields is None or {"owner", "owner_id"} & update_fields):
        take_from_former_owners(instance)


def _check_tools(**kwargs: Any) -> list[checks.Error]:
    from chat.runs.tools.available import check_tools  # not every command needs pydantic

    return check_tools()
