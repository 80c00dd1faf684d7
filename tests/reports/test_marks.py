"""What is marked between two answers, and when a difference is more than chance."""

import random
from itertools import product

import pytest

from chat.evaluation.report.chance import SignTest
from chat.inspection import changes
from chat.inspection.changes import marked


def differing(old, new):
    pieces = marked(old, new)
    assert "".join(text for tag, text in pieces if tag != "ins") == old
    assert "".join(text for tag, text in pieces if tag != "del") == new
    return [piece for piece in pieces if piece[0] != "same"]


def test_words_and_chinese_characters_are_marked():
    assert differing("We refund $5. Sorry!", "We refund $50. Sorry!") == [
        ("del", "5"),
        ("ins", "50"),
    ]
    assert differing("已为您退款五元。", "已为您退款十元。") == [("del", "五"), ("ins", "十")]


def test_edits_far_apart_in_one_long_chinese_paragraph_stay_apart():
    middle = "".join(f"这是第{number}句话。" for number in range(200))
    found = differing(f"今天晴。{middle}明天有雨。", f"今天阴。{middle}明天有雪。")
    assert found == [("del", "晴"), ("ins", "阴"), ("del", "雨"), ("ins", "雪")]


def test_unrelated_answers_are_marked_whole():
    old, new = "Your parcel is on its way", "I cannot help with that"
    assert differing(old, new) == [("del", old), ("ins", new)]


def test_no_text_is_lost():
    choose = random.Random(0)
    for _ in range(200):
        differing(*("".join(choose.choices("ab 。.\n\r退", k=choose.randrange(40))) for _ in "ab"))


def test_words_are_matched_only_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(changes, "MOST_EQUAL_PAIRS", 3)
    found = differing("今天晴。然后。明天雨。", "今天阴。然后。明天雪。")
    assert found == [("del", "晴"), ("ins", "阴"), ("del", "明天雨。"), ("ins", "明天雪。")]


@pytest.mark.parametrize(("worse", "better"), [(0, 0), (1, 0), (5, 0), (0, 6), (8, 2), (4, 4)])
def test_p_is_the_share_of_coin_throws_that_are_as_uneven(worse, better):
    throws = list(product((1, -1), repeat=worse + better))
    uneven = sum(abs(sum(throw)) >= abs(worse - better) for throw in throws)
    assert SignTest(worse, better).p == uneven / len(throws)


def test_it_takes_six_cases_and_holds_for_thousands():
    sizes = (5, 0), (6, 0), (1010, 990), (1100, 900), (2000, 0)
    assert [SignTest(*each).is_clear for each in sizes] == [False, True, False, True, True]
