from typing import Any

from django.db import migrations
from django.db.models import Q


def mark_reruns(apps: Any, schema_editor: Any) -> None:
    """One whose original was deleted still has its `rerun_leaf`."""
    conversations = apps.get_model("chat", "Conversation")._base_manager
    reruns = Q(rerun_of__isnull=False) | Q(rerun_leaf__isnull=False)
    conversations.using(schema_editor.connection.alias).filter(reruns).update(kind="rerun")


class Migration(migrations.Migration):
    # Apart from the schema: PostgreSQL alters no table that the transaction has written to.
    dependencies = [("chat", "0028_evaluations")]

    operations = [migrations.RunPython(mark_reruns, migrations.RunPython.noop)]
