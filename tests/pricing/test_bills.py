"""Quotes before a request, and jobs and bills after it."""

import pytest

from spendgate_hook.core.money import to_usd
from spendgate_hook.pricing.bills import is_poll, read_http_reply
from spendgate_hook.pricing.http import Endpoint
from spendgate_hook.pricing.quotes import quote_request, read_quote
from support.pricing import policy

DEFAULT = policy()
SUME = "POST api.sume.com/v1/video-router/generate"
HIGGSFIELD = "POST api.higgsfield.ai/kling-video/v3.0/pro/text-to-video"
IMAGES = "POST api.openai.com/v1/images/generations"
GEMINI = "POST generativelanguage.googleapis.com/v1beta"
BANANA = f"{GEMINI}/models/gemini-2.5-flash-image:generateContent"
FAL_RESULT = "GET queue.fal.run/fal-ai/flux/requests/r1"
SPEECH = "POST api.elevenlabs.io/v1/text-to-speech/voice"
NOTHING = (None, None, None, False, None)
IMAGE_USAGE = {
    "input_tokens": 1050,
    "input_tokens_details": {"text_tokens": 50, "image_tokens": 1000},
    "output_tokens": 7024,
    "total_tokens": 8074,
}
GEMINI_USAGE = {
    "promptTokenCount": 10,
    "candidatesTokenCount": 1300,
    "candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1290}],
}
STOPPED = {"candidates": [{"finishReason": "STOP"}]}


def question(name, fields, in_force=DEFAULT):
    asked = quote_request(Endpoint.named(name), fields, in_force)
    return asked and (asked.method, asked.host, asked.target, asked.body)


def quoted(name, fields, body):
    return to_usd(read_quote(Endpoint.named(name), fields, body, DEFAULT))


def reply(name, body=None, model=None, status=200, headers=None, in_force=DEFAULT):
    """For a poll, the model is that of the job r1."""
    endpoint = Endpoint.named(name)
    own_model = model if endpoint.method == "POST" else None
    found = read_http_reply(
        endpoint, status, headers or {}, body, {"r1": model}.get, own_model, in_force
    )
    return found.job, to_usd(found.quote), to_usd(found.bill), found.failed, found.refusal


def billed(*arguments, **more):
    return reply(*arguments, **more)[2]


def test_sume_and_higgsfield_quote_the_very_request():
    fields = {"model": "kling-4", "duration_seconds": 5, "resolution": "720p", "mode": "async"}
    body = {"model": "kling-4", "input": {"duration": 5, "resolution": "720p"}}
    assert question(SUME, fields) == ("POST", "api.sume.com", "/v1/open/estimate", body)
    assert quoted(SUME, fields, {"data": {"usd": "0.7850", "usd_micros": 785000}}) == 0.785
    target = "/estimate/kling-video/v3.0/pro/text-to-video"
    assert question(HIGGSFIELD, {"n": 1}) == ("POST", "api.higgsfield.ai", target, {"n": 1})
    assert quoted(HIGGSFIELD, {}, {"credits": "1.500", "usd": "0.094"}) == 0.094


def test_a_key_goes_only_to_its_own_service_and_a_question_is_never_paid():
    own = policy('servers.fal.hosts = ["fal.example"]\nprices."me/own".usd_per_call = 1')
    target = "/v1/models/pricing?endpoint_id=a/b%26c"
    assert question("POST fal.run/a/b&c", {}, own) == ("GET", "api.fal.ai", target, None)
    for name in (
        *("POST fal.example/a/b", "POST fal.run/me/own", IMAGES, "POST mcp.sume.com/mcp"),
        *("POST api.higgsfield.ai/../kling", "POST api.higgsfield.ai/estimate/kling"),
    ):
        assert question(name, {"model": "m"}, own) is None
    assert question(SUME, {"body": "[9 bytes, sha256 ab]"}) is None


@pytest.mark.parametrize(
    ("model", "fields", "unit_price", "unit", "usd"),
    [
        ("me/new", {"num_images": 3}, 0.025, "image", 0.075),
        ("me/new", {"duration": "5"}, 0.1, "seconds", 0.5),
        ("me/new", {}, 0.1, "seconds", None),
        ("me/new", {"duration": 5, "resolution": "1080p"}, 0.1, "seconds", None),
        ("me/new", {"duration": 5}, 0.001, "compute seconds", None),
        ("me/new", {}, 0, "image", None),
        ("fal-ai/veo3", {}, 0.5, "seconds", 4),
        (
            "fal-ai/nano-banana-2",
            {"resolution": "4K"},
            0.08,
            "images",
            None,
        ),  # the table says $0.16
    ],
)
def test_fals_unit_price_is_a_quote_if_the_units_are_known(model, fields, unit_price, unit, usd):
    row = {"endpoint_id": model, "unit_price": unit_price, "unit": unit, "currency": "USD"}
    assert quoted(f"POST fal.run/{model}", fields, {"prices": [row]}) == usd
    assert quoted("POST fal.run/me/other", fields, {"prices": [row]}) is None


@pytest.mark.parametrize("name", [SUME, HIGGSFIELD, "POST fal.run/fal-ai/veo3"])
@pytest.mark.parametrize(
    "body", [None, [], "x", {"usd": "0", "data": {"usd": "NaN"}, "prices": [1]}, {"usd": -1}]
)
def test_a_quote_that_cannot_be_read_is_none(name, body):
    assert quoted(name, {}, body) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (FAL_RESULT, True),
        (f"{FAL_RESULT}/status", False),
        ("GET fal.run/fal-ai/flux/requests/r1", False),
        ("GET api.dev.runwayml.com/v1/tasks/r1", True),
        ("DELETE api.dev.runwayml.com/v1/tasks/r1", False),
        ("GET api.replicate.com/v1/predictions/r1", True),
        ("GET api.replicate.com/v1/files/r1/download", False),
        ("GET api.sume.com/v1/jobs/r1/status", True),
        ("POST api.sume.com/v1/jobs/r1/cancel", True),
        ("GET mcp.sume.com/mcp", False),
        ("GET api.openai.com/v1/videos/r1/content", False),
    ],
)
def test_which_free_requests_are_polls(name, expected):
    assert is_poll(Endpoint.named(name), DEFAULT) is expected


def test_openai_bills_by_the_usage_that_it_reports():
    done = {"type": "image_generation.completed", "usage": IMAGE_USAGE}
    assert billed(IMAGES, {"usage": IMAGE_USAGE}, "gpt-image-2") == 0.21897
    assert billed(IMAGES, [{"partial_image_index": 0}, done], "gpt-image-2.6-flare") == 0.21897
    heard = {"usage": {"type": "duration", "seconds": 600}}
    assert billed("POST api.openai.com/v1/audio/transcriptions", heard, "whisper-1") == 0.06
    chat = {
        "prompt_tokens": 100,
        "prompt_tokens_details": {"audio_tokens": 0},
        "completion_tokens": 1100,
        "completion_tokens_details": {"audio_tokens": 1000},
    }
    assert (
        billed("POST api.openai.com/v1/chat/completions", {"usage": chat}, "gpt-audio") == 0.06525
    )


def test_gemini_bills_by_modality_once_the_answer_has_ended():
    model, ended = "gemini-2.5-flash-image", STOPPED | {"usageMetadata": GEMINI_USAGE}
    begun = {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}}
    assert billed(BANANA, ended, model) == billed(BANANA, [begun, ended], model) == 0.038728
    assert billed(BANANA, [begun], model) is None
    usage = {
        "total_input_tokens": 10,
        "total_output_tokens": 1290,
        "output_tokens_by_modality": [{"modality": "image", "tokens": 1290}],
    }
    interaction = {"status": "completed", "usage": usage}
    assert billed(f"{GEMINI}/interactions", interaction, model) == 0.038703


def test_fal_ties_a_queued_job_and_bills_its_units():
    units = {"x-fal-billable-units": "2"}
    queued = reply("POST queue.fal.run/fal-ai/flux/dev", {"request_id": "r1"}, "fal-ai/flux/dev")
    assert queued == ("r1", None, None, False, None)
    assert reply(FAL_RESULT, {}, "fal-ai/flux/dev", headers=units)[:3] == ("r1", None, 0.05)
    assert billed(FAL_RESULT, {}, "krea/v3/text-to-image", headers=units) is None
    charged = reply("POST fal.run/fal-ai/flux/dev", {}, "fal-ai/flux/dev", 422, units)
    assert charged == (None, None, 0.05, False, None)


def test_elevenlabs_bills_credits_which_a_flash_model_takes_half_as_many_of():
    assert billed(SPEECH, None, "eleven_flash_v2_5", headers={"character-cost": "500"}) == 0.04
    assert billed(SPEECH, None, "eleven_v3", headers={"character-cost": "?"}) is None


def test_runway_quotes_and_then_bills_even_a_failure():
    made = {"id": "r1", "estimatedCost": {"credits": 60}}
    assert reply("POST api.dev.runwayml.com/v1/text_to_video", made)[:3] == ("r1", 0.6, None)
    for credits, usd in ((60, 0.6), (0, 0)):
        task = {"id": "r1", "status": "FAILED", "cost": {"credits": credits}}
        assert reply("GET api.dev.runwayml.com/v1/tasks/r1", task) == ("r1", None, usd, False, None)


def test_sume_is_read_by_its_reply_paths():
    made = {"data": {"job": {"id": "r1", "status": "queued"}, "usage": {"usd": "1.18"}}}
    assert reply(SUME, made, status=202) == ("r1", 1.18, None, False, None)
    job = {"id": "r1", "usage_summary": {"final": True, "captured_usd_cents": 118}}
    assert billed("GET api.sume.com/v1/jobs/r1", {"data": {"job": job}}) == 1.18
    failed = {"data": {"job_id": "r1", "status": "FAILED", "sume_status": "failed"}}
    assert reply("GET api.sume.com/v1/jobs/r1/status", failed) == ("r1", None, None, True, None)
    result = {"result": {"content": [{"type": "text", "text": '{"data": {"job_id": "r1"}}'}]}}
    assert reply("POST mcp.sume.com/mcp", [result])[0] == "r1"


@pytest.mark.parametrize(
    ("model", "status", "is_refunded"),
    [
        ("black-forest-labs/flux-dev", "failed", True),
        ("black-forest-labs/flux-dev", "canceled", False),
        ("deployments/me/own", "failed", False),
    ],
)
def test_replicate_refunds_only_a_public_models_failure(model, status, is_refunded):
    polled = reply("GET api.replicate.com/v1/predictions/r1", {"id": "r1", "status": status}, model)
    assert polled == ("r1", None, None, is_refunded, None)


def test_only_a_paid_requests_4xx_is_a_refusal():
    assert reply(IMAGES, {}, "gpt-image-2", 400)[4] == "HTTP 400"
    assert reply(FAL_RESULT, {}, "fal-ai/flux/dev", 404) == NOTHING
    for status in (302, 408, 500, 504):
        assert reply(IMAGES, {"usage": IMAGE_USAGE}, "gpt-image-2", status) == NOTHING


@pytest.mark.parametrize(
    ("name", "model", "body"),
    [
        *((IMAGES, "gpt-image-2", body) for body in (None, [], "x", {"usage": {}}, {"usage": 1})),
        (IMAGES, "gpt-image-9", {"usage": IMAGE_USAGE}),
        (IMAGES, "gpt-image-2", {"usage": IMAGE_USAGE | {"output_tokens": -1}}),
        (IMAGES, "gpt-image-2", {"usage": IMAGE_USAGE | {"output_tokens": None}}),
        (IMAGES, "gpt-image-2", {"usage": {"input_tokens": 0, "output_tokens": 0}}),
        (IMAGES, "gpt-image-2", {"usage": IMAGE_USAGE, "svg_usage": {"output_tokens": 9}}),
        ("POST api.openai.com/v1/responses", "gpt-image-2", {"usage": IMAGE_USAGE}),
        (BANANA, "lyria-3.5", STOPPED | {"usageMetadata": GEMINI_USAGE}),
        (BANANA, "gemini-2.5-flash-preview-tts", STOPPED | {"usageMetadata": GEMINI_USAGE}),
        (SUME, "kling-4", None),
        ("POST api.dev.runwayml.com/v1/text_to_video", "gen4.5", {"cost": {"credits": "x"}}),
    ],
)
def test_a_bill_that_cannot_be_read_is_unknown_and_never_zero(name, model, body):
    assert reply(name, body, model) == NOTHING


def test_a_users_own_price_is_not_overruled_by_the_tables_rates():
    own = policy("prices.gpt-image-2.usd_per_image = 1")
    assert billed(IMAGES, {"usage": IMAGE_USAGE}, "gpt-image-2", in_force=own) is None
