"""The prompt leads a card and a row, wherever a service keeps it."""

import pytest

from spendgate.view.arguments import gist, in_brief

PICTURE = {"inlineData": {"data": "[9 bytes, sha256 ab]", "mimeType": "image/png"}}


@pytest.mark.parametrize(
    "arguments",
    [
        {
            "contents": [
                {"parts": [{"text": "Hello"}]},
                {"parts": [PICTURE, {"text": "Purple sky"}]},
            ]
        },
        {
            "parameters": {"sampleCount": 1},
            "instances": [{"image": PICTURE, "prompt": "Purple sky"}],
        },
        {"promptImage": "https://cdn.test/a.png", "promptText": "Purple sky"},
    ],
    ids=["gemini", "veo", "runway"],
)
def test_the_prompt_comes_first(arguments):
    assert gist(arguments) == "Purple sky"
    assert "Purple sky" in "".join(text for text, _ in in_brief(arguments, 76, 2)[0])
