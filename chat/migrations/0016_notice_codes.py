from typing import Any

from django.db import migrations, models
from django.db.models.functions import Concat

from chat.models.fields import NoticeField, NoticeListField

MARK = "\x1f"
COLUMNS = [
    ("Message", "notice"),
    ("ModelCall", "error"),
    ("ModelCall", "warning"),
    ("Import", "error"),
]


def keep_plain(apps: Any, schema_editor: Any) -> None:
    """A provider's words may hold the mark, and what follows it there is no code."""
    for model, name in COLUMNS:
        rows = apps.get_model("chat", model).objects.using(schema_editor.connection.alias)
        marked = Concat(name, models.Value(MARK), output_field=models.TextField())
        rows.filter(**{f"{name}__contains": MARK}).update(**{name: marked})


class Migration(migrations.Migration):
    dependencies = [("chat", "0015_call_conversation")]

    # The columns stay as they are. To alter a field, SQLite would copy its whole table.
    operations = [
        migrations.RunPython(keep_plain, migrations.RunPython.noop),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "message",
                    "notice",
                    NoticeField(blank=True, help_text="Why the run ended here without an answer."),
                ),
                migrations.AlterField("modelcall", "error", NoticeField(blank=True)),
                migrations.AlterField("modelcall", "warning", NoticeField(blank=True)),
                migrations.AlterField(
                    "import",
                    "error",
                    NoticeField(blank=True, help_text="What is wrong with the file itself."),
                ),
                migrations.AlterField(
                    "import",
                    "problems",
                    NoticeListField(
                        blank=True, default=list, help_text="Why the first were refused."
                    ),
                ),
            ]
        ),
    ]
