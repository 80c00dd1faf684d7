"""Stores COUNT conversations of LENGTH messages, and prints the id and the leaf of each."""

import json
import sys

import django
from django.db import transaction


def seed(count, length):
    from chat.models import Conversation, Message
    from chat.models.users import owner

    user = owner()
    made = Conversation.objects.bulk_create(Conversation(owner=user) for _ in range(count))
    turn = [
        ("user", "How does the cache work? 请举例说明。"),
        ("assistant", "It keeps each **recent answer** in memory. 缓存会保留最近的结果。\n\n" * 4),
    ]
    for conversation in made if length else []:
        for role, content in turn * (length // 2):
            conversation.leaf = Message.objects.create(
                conversation=conversation, parent=conversation.leaf, role=role, content=content
            )
        conversation.save()
    return [{"id": str(each.pk), "seen": each.leaf_id or ""} for each in made]


if __name__ == "__main__":
    django.setup()
    print(json.dumps(transaction.atomic(seed)(*map(int, sys.argv[1:]))))
