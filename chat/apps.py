from django.apps import AppConfig
from django.core import checks


class ChatConfig(AppConfig):
    name = "chat"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from chat.conf.checks import check_options, check_prices
        from chat.conf.setup_checks import check_setup

        checks.register(check_options)
        checks.register(check_prices)
        checks.register(check_setup)
