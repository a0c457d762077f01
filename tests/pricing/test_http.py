"""Which requests to a paid host pass, and which are held."""

import pytest

from spendgate_hook.pricing.free_routes import is_free_route
from spendgate_hook.pricing.http import Endpoint, price_request
from support.pricing import policy

DEFAULT = policy()
GEMINI = "generativelanguage.googleapis.com"
FLASH = f"POST {GEMINI}/v1beta/models/gemini-2.5-flash:generateContent"
RESPONSES = "POST api.openai.com/v1/responses"
HELLO = {"contents": [{"parts": [{"text": "Draw an image of a fox"}], "role": "user"}]}


def request(name, fields, in_force=DEFAULT):
    return price_request(Endpoint.named(name), fields, in_force)


def test_an_endpoint_and_its_name_give_each_other():
    post = Endpoint(method="POST", host="fal.run", path="/fal-ai/a b")
    socket = Endpoint(method="GET", host="api.openai.com", path="/v1/realtime", is_upgrade=True)
    assert (post.name, socket.name) == (
        "POST fal.run/fal-ai/a b",
        "WEBSOCKET api.openai.com/v1/realtime",
    )
    assert [Endpoint.named(post.name), Endpoint.named(socket.name)] == [post, socket]


@pytest.mark.parametrize(
    "name",
    [
        "GET api.openai.com/v1/videos/video_1/content",
        "POST api.openai.com/v1/files",
        "POST eu.api.openai.com/v1/embeddings",
        "POST api.openai.com/v1/uploads/upload_1/parts",
        "POST api.openai.com/v1/responses/input_tokens",
        "WEBSOCKET api.openai.com/v1/responses",
        f"POST {GEMINI}/upload/v1beta/files",
        f"POST {GEMINI}/v1beta/models/gemini-2.5-flash-image:countTokens",
        f"GET {GEMINI}/v1beta/models/veo-3.1-generate-preview/operations/abc",
        f"GET {GEMINI}/v1beta/files/abc:download",
        "GET queue.fal.run/fal-ai/flux/requests/764c/status",
        "GET queue.fal.run/fal-ai/flux/requests/764c/status/stream",
        "GET queue.falrun.com/workflows/me/app/requests/764c",
        "PUT queue.fal.run/fal-ai/flux/requests/764c/cancel",
        "GET api.replicate.com/v1/predictions/p1",
        "QUERY api.replicate.com/v1/models",
        "POST api.replicate.com/v1/files",
        "DELETE api.dev.runwayml.com/v1/tasks/t1",
        "POST api.sume.com/v1/open/estimate",
        "POST api.higgsfield.ai/estimate/kling-video/v3.0/pro/text-to-video",
        "POST api.elevenlabs.io/v1/convai/batch-calling/b1/cancel",
        "POST mcp.sume.com/oauth/token",
        "GET mcp.fal.ai/mcp",
    ],
)
def test_what_is_free_by_its_route(name):
    assert is_free_route(Endpoint.named(name), DEFAULT)
    assert request(name, {}) is None


@pytest.mark.parametrize(
    "name",
    [
        "POST api.openai.com/v1/images/generations",
        "POST api.openai.com/v1/fine_tuning/jobs",
        "POST api.openai.com/v1/brand-new",
        "POST api.openai.com/v1/uploads/../images/generations",
        "POST api.openai.com//v1/files",
        "POST api.openai.com/v1/uploads/..;/images/generations",
        "POST api.openai.com/v1/uploads/%2e%2e/images/generations",
        "WEBSOCKET api.openai.com/v1/realtime",
        f"GET {GEMINI}/v1beta/models/gemini-2.5-flash-image:generateContent",
        f"POST {GEMINI}/v1beta/models/veo-3.1-generate-preview:predictLongRunning",
        f"WEBSOCKET {GEMINI}/ws/google.ai.generativelanguage.v1beta.GenerativeService.Bidi",
        "GET fal.run/fal-ai/flux/dev",
        "GET fal.run/fal-ai/flux/requests/1",
        "GET queue.fal.run/fal-ai/flux/dev",
        "GET queue.fal.run/someone/requests/run",
        "POST queue.fal.run/fal-ai/flux/requests/1",
        "WEBSOCKET ws.fal.run/fal-ai/flux/requests/1/cancel",
        "POST api.replicate.com/v1/models/a/b/predictions",
        "POST api.elevenlabs.io/v1/text-to-speech/voice/cancel",
        "WEBSOCKET api.elevenlabs.io/v1/text-to-speech/voice/stream-input",
        "POST api.minimax.io/v1/files/../video_generation",
        "POST api.sume.com/token",
    ],
)
def test_whatever_is_not_known_to_be_free_is_held(name):
    assert not is_free_route(Endpoint.named(name), DEFAULT)
    assert request(name, {"prompt": "a fox"}).label.endswith(" request")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        (RESPONSES, {"model": "gpt-5.5", "input": "hi", "tools": [{"type": "web_search"}]}),
        (RESPONSES, {"model": "gpt-5.5", "input": [{"type": "image_generation_call", "id": "i"}]}),
        (RESPONSES, {"tools": [{"parameters": {"properties": {"modalities": {"type": "array"}}}}]}),
        ("POST api.openai.com/v1/chat/completions", {"model": "gpt-4o", "modalities": ["text"]}),
        ("POST api.openai.com/v1/batches", {"endpoint": "/v1/embeddings", "input_file_id": "f"}),
        (FLASH, HELLO),
        ("POST api.replicate.com/v1/models/meta/meta-llama-3-8b/predictions", {"input": {}}),
        ("POST fal.run/fal-ai/any-llm/stream", {"prompt": "hi"}),
        (FLASH, HELLO | {"generationConfig": {"responseModalities": ["TEXT"]}}),
        (f"POST {GEMINI}/v1beta/models/gemma-3-27b-it:streamGenerateContent", HELLO),
        (f"POST {GEMINI}/v1beta/interactions", {"model": "gemini-3.5-flash", "input": "hi"}),
        (f"POST {GEMINI}/v1beta/openai/chat/completions", {"model": "models/gemini-2.5-pro"}),
    ],
)
def test_text_passes_once_its_body_is_read(name, fields):
    assert not is_free_route(Endpoint.named(name), DEFAULT)
    assert request(name, fields) is None
    assert request(name, {"body": "[9 bytes, sha256 ab]"}).doubt == "cost"


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        (RESPONSES, {"model": "gpt-5.5", "input": "a", "tools": [{"type": "image_generation"}]}),
        ("POST api.openai.com/v1/chat/completions", {"modalities": ["text", "audio"]}),
        ("POST api.openai.com/v1/chat/completions", {"model": "gpt-audio"}),
        ("POST api.openai.com/v1/batches", {"endpoint": "/v1/images/generations"}),
        (FLASH, HELLO | {"generationConfig": {"responseModalities": ["TEXT", "IMAGE"]}}),
        (FLASH, HELLO | {"generation_config": {"response_modalities": "audio"}}),
        *(
            (FLASH.replace("gemini-2.5-flash", model), HELLO)
            for model in (
                *("gemini-2.5-flash-image", "gemini-nano-banana-3", "gemini-2.5-pro-preview-tts"),
                *("gemini-omni-1.2-flash", "lyria-3.5", "genie-4"),
            )
        ),
        (f"POST {GEMINI}/v1beta/interactions", {"input": "hi"}),
        (
            f"POST {GEMINI}/v1beta/interactions",
            {"model": "gemini-3.5-flash", "response_format": [{"type": "image"}]},
        ),
    ],
)
def test_media_through_a_text_endpoint_is_held(name, fields):
    assert request(name, fields) is not None


def test_only_an_mcp_endpoint_speaks_json_rpc():
    def rpc(method, **params):
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    mcp = "POST mcp.sume.com/mcp"
    paid = request(mcp, rpc("tools/call", name="generate_video", arguments={"max_spend_usd": 2}))
    assert (paid.label, paid.reserved) == ("generate_video", 2_000_000)
    assert request(mcp, rpc("tools/list")) is None
    assert request(mcp, rpc("tools/call", name="jobs_status")) is None
    assert request(mcp, rpc("tools/call", name="tts_create", arguments={"dry_run": True})) is None
    assert request(mcp, rpc("tools/call", name=["jobs_status"])).doubt == "cost"
    assert request("POST api.elevenlabs.io/v1/mcp", rpc("initialize")) is None
    assert request("POST api.elevenlabs.io/v1/music", rpc("initialize")).doubt == "cost"
    assert request("POST fal.run/fal-ai/flux/mcp", rpc("initialize")).doubt == "cost"


def test_a_users_own_host():
    own = policy(
        '[apis.acme]\nhosts = ["api.acme.example"]\nprice_usd = 0.1\n'
        'free_paths = ["/jobs/*/cancel", "/events"]\npaid_paths = ["/search*"]'
    )
    held = request("POST api.acme.example/render", {"model": "m"}, own)
    assert (held.label, held.model, held.units) == ("acme request", "m", 1)
    assert (held.reserved, held.doubt, held.missing) == (100_000, None, ())
    assert request("GET api.acme.example/search", {}, own).reserved == 100_000
    for name in ("GET api.acme.example/jobs/1", "POST api.acme.example/jobs/1/cancel"):
        assert request(name, {}, own) is None
    assert request("WEBSOCKET api.acme.example/events", {}, own) is None


def test_a_request_needs_no_cap_or_key_and_its_work_names_its_endpoint():
    image, video = (f"POST api.sume.com/v1/{kind}-router/generate" for kind in ("image", "video"))
    held = request(image, {"model": "new"})
    assert (held.missing, held.reserved, held.doubt) == ((), None, "cost")
    assert held.work != request(video, {"model": "new"}).work
    assert request(image, {"model": "new", "max_spend_usd": 2}).reserved == 2_000_000
