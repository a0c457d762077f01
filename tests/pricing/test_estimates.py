"""What the price table makes of requests, tool calls and commands, in dollars."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spendgate_hook.core.errors import GateError
from spendgate_hook.core.money import MOST, to_usd
from spendgate_hook.pricing.estimates import estimate
from spendgate_hook.pricing.http import Endpoint, price_request
from spendgate_hook.pricing.make_table import _add_own, make_tables
from spendgate_hook.pricing.table import FOLDER, table_date
from support.pricing import policy, priced
from support.world import bash, event

DEFAULT = policy()
IMAGES = "api.openai.com/v1/images/generations"
GEMINI = "generativelanguage.googleapis.com/v1beta"
VEO = f"{GEMINI}/models/veo-3.1-fast-generate-preview:predictLongRunning"
BANANA = f"{GEMINI}/models/gemini-3.1-flash-image:generateContent"
FAL = "queue.fal.run/fal-ai"
REPLICATE = "api.replicate.com/v1"
RUNWAY = "api.dev.runwayml.com/v1"
SPEECH = "api.elevenlabs.io/v1/text-to-speech/JBFqnCBsd6RMkjVDRZzb"
SUME = "api.sume.com/v1/video-router/generate"
GPT = {"model": "gpt-image-2", "prompt": "a fox"}
THOUSAND = "a" * 1000


def post(address, fields, in_force=DEFAULT):
    return price_request(Endpoint.named(f"POST {address}"), fields, in_force)


def shipped():
    return {
        path.stem: {
            line.split("\t")[0]: json.loads(line.split("\t")[1])
            for line in path.read_text().splitlines()[1:]
        }
        for path in Path(FOLDER).glob("*.tsv")
    }


@pytest.mark.parametrize(
    ("address", "fields", "usd"),
    [
        (IMAGES, GPT | {"quality": "low", "size": "1024x1024"}, 0.006),
        (IMAGES, GPT | {"quality": "high", "n": 2}, 0.422),
        (IMAGES, GPT | {"quality": "auto", "size": "auto"}, 0.211),
        (IMAGES, GPT | {"quality": "high", "size": "1536x1024"}, 0.165),
        (IMAGES, GPT | {"quality": "high", "size": "2048x2048"}, 0.401),
        (IMAGES, {"model": "gpt-image-2-2026-04-21", "quality": "medium"}, 0.053),
        (IMAGES, {"model": "gpt-image-2.6-flare", "quality": "medium"}, 0.044),
        (IMAGES, {"model": "gpt-image-1.5"}, 0.2),
        ("api.openai.com/v1/images/edits", GPT | {"n": "3", "image": "[file a.png]"}, 0.633),
        ("api.openai.com/v1/audio/speech", {"model": "tts-1-hd", "input": THOUSAND}, 0.03),
        ("api.openai.com/v1/videos", {"prompt": "a fox"}, 0.4),
        (
            "api.openai.com/v1/videos",
            {"model": "sora-2-pro", "seconds": "12", "size": "1792x1024"},
            6,
        ),
        (BANANA, {"contents": []}, 0.067),
        (BANANA, {"generationConfig": {"imageConfig": {"imageSize": "4K"}}}, 0.151),
        (
            f"{GEMINI}/interactions",
            {"model": "gemini-3-pro-image", "response_format": {"image_size": "4K"}},
            0.24,
        ),
        (f"{GEMINI}/models/lyria-3.5:generateContent", {"contents": []}, 0.08),
        (VEO, {"instances": [{"prompt": "a fox"}]}, 0.8),
        (VEO, {"parameters": {"sampleCount": 2, "durationSeconds": 4, "resolution": "4k"}}, 2.4),
        (f"{FAL}/flux/schnell", {"prompt": "a fox"}, 0.003),
        (f"{FAL}/flux/dev", {"image_size": "landscape_16_9", "num_images": 4}, 0.1),
        (f"{FAL}/flux/dev", {"image_size": {"width": 1920, "height": 1080}}, 0.05),
        (f"{FAL}/nano-banana-2", {}, 0.08),
        (f"{FAL}/nano-banana-2", {"resolution": "2K"}, 0.12),
        (f"{FAL}/nano-banana-2", {"resolution": "auto"}, 0.16),
        (f"{FAL}/veo3", {"prompt": "a fox"}, 3.2),
        (f"{FAL}/veo3.1", {"duration": "6s", "resolution": "4k"}, 3.6),
        (f"{FAL}/pixverse/extend", {"duration": "8", "resolution": "540p"}, 0.3),
        ("fal.run/openai/gpt-image-2", {"prompt": "a fox"}, 0.145),
        ("fal.run/alibaba/happy-wan/text-to-video", {"duration": 5}, 1),  # once its discount ends
        (
            f"{REPLICATE}/models/black-forest-labs/flux-dev/predictions",
            {"input": {"num_outputs": 4}},
            0.1,
        ),
        (
            f"{REPLICATE}/predictions",
            {"version": "wan-video/wan-2.5-t2v", "input": {"duration": 10, "size": "1920*1080"}},
            1.5,
        ),
        (SPEECH, {"text": THOUSAND}, 0.08),
        (f"{SPEECH}/stream", {"text": THOUSAND, "model_id": "eleven_flash_v2_5"}, 0.04),
        ("api.elevenlabs.io/v1/text-to-dialogue", {"inputs": [{"text": THOUSAND}] * 2}, 0.16),
        (f"{RUNWAY}/text_to_video", {"model": "gen4.5", "duration": 5, "ratio": "1280:720"}, 0.6),
        (f"{RUNWAY}/text_to_video", {"model": "seedance2", "duration": 5, "ratio": "992:432"}, 0.7),
        (f"{RUNWAY}/text_to_video", {"model": "seedance2", "duration": 5}, 7.5),
        (f"{RUNWAY}/text_to_image", {"model": "gen4_image", "ratio": "1920:1080"}, 0.08),
        (f"{RUNWAY}/text_to_image", {"model": "seedream5_lite", "outputCount": 3}, 0.12),
        ("api.minimax.io/v1/t2a_v2", {"model": "speech-2.6-hd", "text": THOUSAND}, 0.1),
        (SUME, {"model": "kling-4"}, 1.175),
        (SUME, {"model": "minimax-h3", "duration": 6}, 0.48),
        (SUME, {"model": "seedance-2.5", "duration": 5, "resolution": "720p"}, 1.156),
    ],
)
def test_a_request_reserves_its_estimate(address, fields, usd):
    held = post(address, fields)
    assert (to_usd(held.estimate), to_usd(held.reserved), held.doubt) == (usd, usd, None)


@pytest.mark.parametrize(
    ("address", "fields"),
    [
        (IMAGES, {"model": "gpt-image-9"}),
        (IMAGES, {"model": "gpt-image-2\t"}),
        (IMAGES, GPT | {"output_format": "gif"}),
        (IMAGES, GPT | {"size": "8000x8000"}),
        *((IMAGES, GPT | {"n": n}) for n in (0, -1, "many", "nan", "inf", 10**400, True, [2], {})),
        ("api.openai.com/v1/audio/transcriptions", {"model": "whisper-1", "duration": "1"}),
        ("api.openai.com/v1/audio/speech", {"model": "tts-1", "input": ""}),
        (
            "api.openai.com/v1/responses",
            {"model": "gpt-5", "tools": [{"type": "image_generation"}]},
        ),
        (BANANA.replace("generate", "batchGenerate"), {"batch": {}}),
        (f"{FAL}/veo3", {"body": "[9 bytes, sha256 ab]"}),
        *((f"{FAL}/veo3", {"duration": d}) for d in ("auto", -1, 0, "8m", float("nan"))),
        (f"{FAL}/kling-video/v2.6/pro/motion-control", {"prompt": "a fox"}),
        (f"{FAL}/pixverse/extend", {"duration": 20}),
        (f"{FAL}/clarity-upscaler", {"image_url": "https://example.com/a.png"}),
        (f"{FAL}/flux/dev", {"image_size": "auto"}),
        (f"{FAL}/flux/dev", {"width": 4096}),
        (f"{REPLICATE}/predictions", {"version": "5c7d5dc6", "input": {}}),
        (f"{REPLICATE}/deployments/black-forest-labs/flux-dev/predictions", {"input": {}}),
        (f"{REPLICATE}/models/meta/meta-llama-3-8b/versions/5c7d/trainings", {"input": {}}),
    ],
)
def test_what_cannot_be_priced_is_unknown_and_never_zero(address, fields):
    held = post(address, fields)
    assert (held.estimate, held.reserved, held.doubt) == (None, None, "cost")


def test_a_get_has_its_inputs_where_we_do_not_see_them():
    held = price_request(Endpoint.named("GET fal.run/fal-ai/flux/dev"), {}, DEFAULT)
    assert (held.model, held.reserved) == ("fal-ai/flux/dev", None)


def test_of_two_values_for_one_input_the_costlier_counts():
    fields = {"duration": 4, "resolution": "720p", "input": {"duration": 8, "resolution": "4k"}}
    assert post(f"{FAL}/veo3.1", fields).estimate == 4_800_000


NAMES = st.sampled_from(
    [
        *("n", "duration", "size", "resolution", "quality", "width", "height", "megapixels"),
        *("text", "input", "inputs", "image", "parameters"),
    ]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0189.-xkps:en ")
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner))
MODELS = [(profile, model) for profile, table in shipped().items() for model in table]


@given(st.sampled_from(sorted(MODELS)), st.dictionaries(NAMES, VALUES, max_size=4))
def test_no_input_crashes_an_estimate_or_makes_it_zero(listed, fields):
    amount = estimate(*listed, fields, DEFAULT)
    assert amount is None or 0 < amount <= MOST


@pytest.mark.parametrize(
    ("tool", "arguments", "model", "usd"),
    [
        ("fal__run_model", {"endpoint_id": "fal-ai/veo3", "input": {}}, "fal-ai/veo3", 3.2),
        (
            "fal__submit_job",
            {"model_id": "fal-ai/flux/dev", "input": {"num_images": 2}},
            "fal-ai/flux/dev",
            0.05,
        ),
        ("fal__run_model", {"endpoint_id": "me/own"}, "me/own", None),
        ("fal__submit_jobs", {"endpoint_id": "fal-ai/veo3"}, None, None),
        (
            "replicate__create_models_predictions",
            {"model_owner": "google", "model_name": "nano-banana", "input": {}},
            "google/nano-banana",
            0.039,
        ),
        ("replicate__create_trainings", {"version": "google/nano-banana"}, None, None),
        ("elevenlabs__text_to_speech", {"text": THOUSAND}, "eleven_multilingual_v2", 0.08),
        (
            "elevenlabs__creative_generate_speech",
            {"model_id": "eleven_v3", "text": THOUSAND, "generations_count": 3},
            "eleven_v3",
            0.24,
        ),
        ("runway__runway_generateVideo", {"model": "veo3.1", "duration": 4}, "veo3.1", 1.6),
    ],
)
def test_a_tool_call_has_the_same_prices(tool, arguments, model, usd):
    found = priced(f"mcp__{tool}", arguments, DEFAULT)
    assert (found.model, to_usd(found.estimate), to_usd(found.reserved)) == (model, usd, usd)
    assert (found.doubt is None) == (usd is not None)


def test_a_cap_stays_what_is_reserved_and_a_batch_adds_up():
    def batch(*requests):
        arguments = {"max_spend_usd": 1, "requests": list(requests)}
        found = priced("mcp__sume__generate_image_batch", arguments, DEFAULT)
        return found.estimate, found.reserved

    assert batch(GPT, {"payload": GPT | {"quality": "low"}}) == (217_000, 2_000_000)
    assert batch(GPT, {"model": "new"}) == batch(GPT, "junk") == (None, 2_000_000)


CURL = 'curl -X POST https://queue.fal.run/fal-ai/veo3 -H "Authorization: Key $FAL_KEY"'


@pytest.mark.parametrize(
    ("line", "usd"),
    [
        ('genmedia run fal-ai/veo3.1 --prompt "a dog running" --async --json', 3.2),
        ("genmedia run fal-ai/veo3.1 --duration=4s --resolution 4k", 2.4),
        ("genmedia run fal-ai/flux/dev --download --num_images 3", 0.075),
        ('for p in a b c; do genmedia run fal-ai/flux/dev --prompt "$p"; done', 0.075),
        ("genmedia run fal-ai/flux/dev; genmedia run fal-ai/veo3", 3.225),
        ("genmedia run fal-ai/flux/dev; genmedia run me/own", None),
        ('for n in 1 4; do genmedia run fal-ai/flux/dev --num_images "$n"; done', None),
        ('for m in flux/dev veo3; do genmedia run "fal-ai/$m"; done', None),
        ('genmedia run fal-ai/veo3 --duration "$D"', None),
        ("genmedia run fal-ai/flux/dev $MORE", None),
        ('genmedia run fal-ai/flux/dev "$MORE"', None),
        ("genmedia run fal-ai/flux/dev --input more.json", None),
        ("fal api fal-ai/flux/dev prompt=fox num_images:=2", 0.05),
        ('replicate run black-forest-labs/flux-dev prompt="a fox" num_outputs=4', 0.1),
        ("replicate run elevenlabs/v3 prompt=@book.txt", None),
        ('elevenlabs say "ten letter" --output a.mp3', 0.0008),
        ("elevenlabs say ten letter --model eleven_flash_v2_5", 0.0004),
        ('elevenlabs say "$(cat book.txt)"', None),
        ("cat book.txt | elevenlabs say -", None),
        (f"""{CURL} -d '{{"duration": "4s"}}'""", 1.6),
        (f"""{CURL} --retry 2 --json '{{"duration": "4s"}}'""", 4.8),
        (f"""{CURL} -d @- <<'E'\n{{"duration": "4s"}}\nE""", 1.6),
        (f"{CURL} -d @body.json", None),
        (f'''{CURL} -d "{{\\"prompt\\": \\"$P\\"}}"''', None),
    ],
)
def test_a_command_has_the_same_prices(line, usd):
    found = priced("Bash", {"command": line}, DEFAULT)
    assert to_usd(found.estimate) == usd
    if usd is None:
        assert found.doubt == "cost"
    else:
        assert (to_usd(found.reserved), found.doubt == "cost") == (usd, False)


def test_a_capped_command_shows_its_estimate_and_reserves_its_cap():
    line = 'sume --json run kling-4 "a paper boat" -d 10 -r 720p --max-usd 2'
    found = priced("Bash", {"command": line}, DEFAULT)
    assert (found.model, found.estimate, found.reserved) == ("kling-4", 1_570_000, 2_000_000)


def test_a_models_price_beats_a_flat_one_which_remains_for_the_rest():
    flat = policy('servers.fal.price_usd = 5\ncommands."genmedia run".price_usd = 5')
    for model, reserved in (("fal-ai/veo3", 3_200_000), ("me/own", 5_000_000)):
        assert post(f"fal.run/{model}", {}, flat).reserved == reserved
        assert priced("mcp__fal__run_model", {"endpoint_id": model}, flat).reserved == reserved
        assert priced("Bash", {"command": f"genmedia run {model}"}, flat).reserved == reserved


@pytest.mark.parametrize(
    ("text", "address", "fields", "usd"),
    [
        ('"fal-ai/veo3".usd_per_second = 0.2', f"{FAL}/veo3", {}, 1.6),
        ('"fal-ai/veo3".default_seconds = 4', f"{FAL}/veo3", {}, 1.6),
        ('"Me/Own" = {usd_per_second = 1, default_seconds = 5}', "fal.run/me/own", {}, 5),
        ('"me/own".usd_per_call = 0', "fal.run/me/own", {"n": "auto"}, 0),
        ("gpt-image-2.usd_per_image = 1", IMAGES, GPT | {"n": 2, "quality": "low"}, 2),
        ('"sume:gpt-image-2".usd_per_image = 1', IMAGES, GPT, 0.211),
        ('"openai:gpt-image-2".usd_per_image = 1', IMAGES, GPT, 1),
        ("v.usd_per_1000_characters = 0.3", SPEECH, {"model_id": "v", "text": THOUSAND}, 0.3),
    ],
)
def test_a_user_sets_a_models_price(text, address, fields, usd):
    assert to_usd(post(address, fields, policy(f"[prices]\n{text}")).reserved) == usd


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[prices.m]", 'prices."m" needs just one of usd_per_image'),
        ("prices.m = {usd_per_image = 1, usd_per_second = 1}", "needs just one of"),
        ("prices.m.usd_per_sec = 1", "give one of usd_per_image"),
        ("prices.m.usd_per_image = -1", "greater than or equal to 0"),
        ("[prices.gen4.5]\nusd_per_second = 1", 'in quotes: [prices."gen4.5"]'),
    ],
)
def test_a_fault_in_a_price_is_named(text, message):
    with pytest.raises(GateError, match=re.escape(message)):
        policy(text)


def test_the_hook_approves_by_a_price_and_loads_the_table_only_for_a_paid_call(world):
    world.policy(
        'when_no_console = "deny"\nauto_approve = {tools = ["run_model"], max_usd = 0.05}\n'
        'prices."me/own".usd_per_image = 0.01'
    )

    def decision(model):
        return world.send(event("mcp__fal__run_model", {"endpoint_id": model})).decision

    assert decision("fal-ai/flux/dev") == decision("me/own") == "allow"
    assert decision("fal-ai/veo3") != "allow"
    for call in (bash("npm test"), bash("sume jobs get 1"), event("jobs_status", {})):
        command = world.command(tool=call["tool_name"]).replace(" -I ", " -X importtime -I ")
        assert "pricing.table" not in world.send(call, command=command).stderr


def test_the_table_is_dated_and_was_remade_since_our_own_prices_changed():
    remade = shipped()
    _add_own(remade, tomllib.loads(Path(FOLDER, "own.toml").read_text()))
    assert remade == shipped()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", table_date())


def test_a_zero_in_litellm_is_no_price_and_other_providers_are_left_out():
    free = {"litellm_provider": "fal_ai", "mode": "video_generation", "output_cost_per_second": 0}
    other = free | {"litellm_provider": "azure", "output_cost_per_second": 1}
    tables = make_tables({"fal_ai/a": free, "azure/b": other}, {"default_seconds": {}})
    assert not any(tables.values())
