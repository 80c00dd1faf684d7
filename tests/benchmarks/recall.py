"""What the real local model remembers after compaction, beside plain truncation.

Run it with `python -m tests.benchmarks.recall [MODELS_FOLDER]`. Without a folder that holds the
model already, it downloads one.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

WINDOW = 2048
ENGLISH = {
    "facts": [
        ("My name is Marisol and my budget for the trip is 4350 euros.", ["Marisol", "4350"]),
        ("I am allergic to cashews, and my dog is called Biscuit.", ["cashew", "Biscuit"]),
        ("We leave from Porto, and my booking code is QX72.", ["Porto", "QX72"]),
    ],
    "noted": "Noted.",
    "filler": "Give me travel tip number {n}.",
    "tip": "Tip {n}: pack light, keep copies of your documents in a second bag, arrive early at "
    "the station, and ask local people where they like to eat before you choose a restaurant.",
    "question": "From what I told you earlier: what are my name, budget, allergy, dog's name, "
    "departure city and booking code? Answer in one line.",
}
CHINESE = {
    "facts": [
        ("我叫林晚舟，这次旅行的预算是8600元。", ["林晚舟", "8600"]),
        ("我对芒果过敏，我的猫叫汤圆。", ["芒果", "汤圆"]),
        ("我们从洛阳出发，订单号是KD39。", ["洛阳", "KD39"]),
    ],
    "noted": "记住了。",
    "filler": "给我第{n}条旅行建议。",
    "tip": "第{n}条：行李要轻，证件复印件放在另一个包里，提前到车站，"
    "选餐馆之前先问问当地人喜欢去哪里吃饭，晚上早点休息，第二天才有精神。",
    "question": "根据我之前说的：我的名字、预算、过敏的东西、猫的名字、出发城市和订单号是什么？"
    "用一行回答。",
}


def history(script):
    """Facts first, then small talk until the whole is past the point of compaction."""
    turns = [(fact, script["noted"]) for fact, _ in script["facts"]]
    while size(turns) < window().threshold:
        turns.append((script["filler"].format(n=len(turns)), script["tip"].format(n=len(turns))))
    return turns


def truncated(turns):
    """The newest turns that fit without compaction."""
    while size(turns) > window().threshold - 150:
        turns = turns[1:]
    return turns


def window():
    from chat.agent.window import Window

    return Window(WINDOW, WINDOW)


def size(turns):
    from chat.agent.messages import UserMessage
    from chat.agent.window import message_tokens

    return sum(message_tokens(UserMessage(text)) for turn in turns for text in turn)


def store(turns):
    from chat.models import Conversation, users
    from chat.runs.tools.available import available_tools

    conversation = Conversation.objects.create(
        owner=users.command_user(None),
        system_prompt="You are a helpful assistant.",
        tools_off=[tool.name for tool in available_tools()],
    )
    for turn in turns:
        for role, text in zip(("user", "assistant"), turn, strict=True):
            conversation.leaf = conversation.messages.create(
                parent=conversation.leaf, role=role, content=text
            )
    conversation.save()
    return conversation


async def ask(turns, question):
    from chat.agent.events import Compacted, Failure, TextDelta
    from chat.runs import start
    from tests.support.runs import in_database

    live = await start.send(await in_database(store, turns), question)
    await live.wait()
    for event in live.progress.events:
        if isinstance(event, Compacted | Failure):
            print(f"  {event}")
    return "".join(event.text for event in live.progress.events if isinstance(event, TextDelta))


async def compare():
    for language, script in (("English", ENGLISH), ("Chinese", CHINESE)):
        words = [word for _, planted in script["facts"] for word in planted]
        turns = history(script)
        for way, given in (("compaction", turns), ("truncation", truncated(turns))):
            answer = await ask(given, script["question"])
            found = sum(word.lower() in answer.lower().replace(",", "") for word in words)
            print(f"{language}, {way}: {found} of {len(words)} facts. {answer!r}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as home:
        if sys.argv[1:]:
            Path(home, "models").symlink_to(Path(sys.argv[1]).resolve())
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "agentsite.settings",
            "AGENT_HOME": home,
            "AGENT_PROVIDER": "local",
            "AGENT_CONTEXT_WINDOW": str(WINDOW),
            "AGENT_IDLE_TIMEOUT": "3600",
            "AGENT_TITLES": "off",
            "DATABASE_URL": "",
        }
        import django

        django.setup()
        from agentsite.database.migrating import migrate

        migrate()
        asyncio.run(compare())


if __name__ == "__main__":
    main()
