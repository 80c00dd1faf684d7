from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0013_import_report"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="copy_key",
            field=models.CharField(
                blank=True,
                help_text="Names the exported conversation that it copies.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="hidden_at",
            field=models.DateTimeField(
                blank=True,
                help_text="Set while it is imported or deleted: when that last wrote.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="spare_messages",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Ids of the copies that an unfinished repair has yet to remove.",
            ),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="owner",
            field=models.ForeignKey(
                help_text="Empty once it is deleted, until its rows are erased.",
                null=True,
                on_delete=models.CASCADE,
                related_name="chat_conversations",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("hidden_at__isnull", False)),
                fields=["hidden_at"],
                name="chat_hidden",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("copy_key", ""), _negated=True),
                fields=("owner", "copy_key"),
                name="chat_copied_once",
            ),
        ),
    ]
