from typing import Any

from django.db import migrations, models


def fill(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("chat", "Run").objects.filter(pk=models.OuterRef("run"))
    calls = apps.get_model("chat", "ModelCall").objects.using(schema_editor.connection.alias)
    calls.update(conversation=models.Subquery(runs.values("conversation")))
    # PostgreSQL alters no table while checks of its references are pending.
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


def optional(to: str, on_delete: Any, **options: Any) -> Any:
    return models.ForeignKey(to, on_delete, null=True, blank=True, **options)


class Migration(migrations.Migration):
    dependencies = [("chat", "0014_unfinished_imports")]

    operations = [
        migrations.AddField(
            "modelcall",
            "conversation",
            optional("chat.conversation", models.CASCADE, related_name="model_calls"),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AlterField(
            "modelcall",
            "conversation",
            models.ForeignKey("chat.conversation", models.CASCADE, related_name="model_calls"),
        ),
        migrations.AlterField(
            "modelcall", "run", optional("chat.run", models.CASCADE, related_name="model_calls")
        ),
        migrations.AlterField(
            "modelcall",
            "message",
            optional("chat.message", models.DO_NOTHING, related_name="model_calls"),
        ),
        migrations.AlterField(
            "modelcall",
            "leaf",
            optional(
                "chat.message",
                models.DO_NOTHING,
                related_name="+",
                help_text="The request was derived from the path that ends here.",
            ),
        ),
    ]
