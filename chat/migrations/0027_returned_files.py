from django.db import migrations

import chat.models.fields


class Migration(migrations.Migration):
    dependencies = [("chat", "0026_vectors")]

    operations = [
        migrations.AddField(
            model_name="toolcall",
            name="files",
            field=chat.models.fields.ExactJSONField(
                blank=True, default=list, help_text="Labels of the returned files."
            ),
        ),
    ]
