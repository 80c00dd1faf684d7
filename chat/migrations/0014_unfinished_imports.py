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
            name="importing_at",
            field=models.DateTimeField(
                blank=True,
                help_text="When its import last wrote. Empty once that has finished.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("importing_at__isnull", False)),
                fields=["importing_at"],
                name="chat_unfinished",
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
