"""A card marks the words that have changed, and loses nothing in doing so."""

import pytest

from spendgate.view.arguments import Layout
from spendgate.view.changed_words import marked_against
from spendgate.view.text import width_of

FILM = "Cinematic product film for the Acme kettle on a dark oak table "


def words(rows, wanted="changed"):
    return " ".join(text for row in rows for text, role in row if role == wanted).split()


def test_the_most_alike_text_is_the_one_compared():
    others = ["A lighthouse", f"{FILM}at dawn in fog", f"{FILM}at dusk in rain", f"{FILM}at noon"]
    assert words(marked_against(f"{FILM}at dusk in snow", others).rows(40)) == ["snow"]


def test_a_text_like_no_other_has_no_marks():
    assert marked_against(FILM, ["A lighthouse at dusk", FILM]) is None


def test_words_that_were_left_out_are_named():
    assert marked_against(f"{FILM}with logo", [f"{FILM}with no logo"]).dropped == ("no",)


def test_marking_loses_no_character():
    text = f"{FILM}\n\n  [/x] 日本 new\n"
    rows = marked_against(text, [FILM]).rows(20)
    assert "".join(piece for row in rows for piece, _ in row) == text.replace("\n", "")


@pytest.mark.parametrize("height", range(1, 12))
@pytest.mark.parametrize("width", [56, 76])
def test_changed_words_are_never_cut_off(width, height):
    prompt = f"{FILM * 4}steam {FILM * 4}rising"
    marks = marked_against(prompt, [f"{FILM * 4}lid {FILM * 4}opening"])
    arguments = {"id": "k1", "model": "kling-4", "prompt": prompt, "seed": 4}
    rows = Layout(arguments, width, marks, key="id").in_brief(height)
    assert words(rows) == ["steam", "rising"]
    assert len(rows) <= height
    assert max(map(width_of, rows)) <= width
    assert "[v:" in words(rows, "warn")
