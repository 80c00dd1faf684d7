"""Attached and returned files, and the pictures made of them. Labels name each by its digest."""

from collections.abc import Sequence
from uuid import UUID

from django.db import models

from chat.agent.files import File, Label, ReadFile
from chat.files.names import name_without_path


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def store(self, conversation_id: UUID, files: Sequence[ReadFile]) -> None:
        for file in files:
            self.only("pk").get_or_create(
                conversation_id=conversation_id,
                digest=file.label.digest,
                defaults={"data": file.data, "text": file.text},
            )
            self.store(conversation_id, file.pictures)

    def load(
        self, conversation_id: UUID, labels: Sequence[Label], as_sent: bool = False
    ) -> tuple[ReadFile, ...]:
        """An imported file that was edited may name one that it does not hold.

        With `as_sent`, one that is only described comes without its bytes and its text.
        """
        every = [each for label in labels for each in (label, *label.pictures)]
        digests = [each.digest for each in every if not (as_sent and each.description)]
        rows = self.filter(conversation_id=conversation_id, digest__in=digests)
        found = {each.digest: (b"", "") for each in every if as_sent and each.description}
        found |= {row.digest: (bytes(row.data), row.text) for row in rows}

        def files(labels: Sequence[Label]) -> tuple[ReadFile, ...]:
            held = (label for label in labels if label.digest in found)
            return tuple(ReadFile(each, *found[each.digest], files(each.pictures)) for each in held)

        return files(labels)

    def originals(self, conversation_id: UUID, labels: Sequence[Label]) -> tuple[File, ...]:
        """As they were attached or returned, without what was read in them."""
        rows = self.filter(conversation_id=conversation_id, digest__in={e.digest for e in labels})
        found = dict(rows.values_list("digest", "data"))
        held = (label for label in labels if label.digest in found)
        return tuple(File(name_without_path(each.name), found[each.digest]) for each in held)


class Attachment(models.Model):
    conversation = models.ForeignKey(
        "chat.Conversation", models.CASCADE, related_name="attachments"
    )
    digest = models.CharField(max_length=64)
    text = models.TextField(blank=True, help_text="What the model reads. A picture has none.")
    data = models.BinaryField()

    objects = AttachmentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "digest"], name="chat_attached_once")
        ]

    def __str__(self) -> str:
        return f"attachment {self.digest[:8]}"
