"""Paid requests, as an agent's commands send them."""

import json
import shlex

IMAGES = "https://api.openai.com/v1/images/generations"
IMAGE = {"model": "gpt-image-2", "prompt": "a cat", "quality": "high", "size": "1024x1024"}
KEY = "sk-proj-Inv3ntedF0rTheseTests9x8y7z6w5v4u3t2s1r"
APPROVE_ALL = """
[limits]
session_calls = 1000
[auto_approve]
tools = ["openai request", "fal request", "runway request", "sume request", "elevenlabs request"]
max_usd = 50
"""


def curl(url=IMAGES, body=IMAGE, *words, **headers):
    """Return a line that prints the reply and then its status."""
    line = ["curl", "-sS", "-w", " %{http_code}", *words, url]
    if body is not None:
        line += ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
    for name, value in headers.items():
        line += ["-H", f"{name.replace('_', '-')}: {value}"]
    return shlex.join(line)


def bodies(network):
    return [json.loads(request["body"]) for request in network.posts()]
