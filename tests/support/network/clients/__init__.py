"""Scripts over the real clients, as an agent would write them: none knows of a proxy.

Each takes prompts as arguments, buys one thing for each, and prints "got: ..." or "failed: ...".
"""

import json
import shutil
from pathlib import Path
from textwrap import dedent, indent
from typing import NamedTuple

import pytest

from support.network.providers import IMAGE, RESULT
from support.requests import IMAGES, KEY

NODE = shutil.which("node")
NODE_MODULES = Path(__file__).parent / "node_modules"
KEYS = {
    "OPENAI_API_KEY": KEY,
    "GEMINI_API_KEY": "invented-for-gemini",
    "REPLICATE_API_TOKEN": "r8_invented",
    "FAL_KEY": "invented-id:invented-secret",
    "ELEVENLABS_API_KEY": "invented-for-elevenlabs",
    "RUNWAYML_API_SECRET": "key_invented",
    "SUME_API_KEY": "sume_live_invented",
}

_PYTHON = """\
import json, os, sys
{setup}

def buy(prompt):
{buy}

for prompt in sys.argv[1:]:
    try:
        print("got:", buy(prompt))
    except Exception as error:
        print("failed:", error)
"""
_NODE = """\
{setup}

async function buy(prompt) {{
{buy}
}}

(async () => {{
  for (const prompt of process.argv.slice(2)) {{
    await buy(prompt).then(
      (result) => console.log("got:", result),
      (error) => console.log("failed:", error.message),
    );
  }}
}})();
"""
_SHELL = """\
for prompt; do
    if said=$({buy} 2>&1); then echo "got: $said"; else echo "failed: $said"; fi
done
"""
_LANGUAGES = {
    "py": ("python", _PYTHON),
    "mjs": (NODE, _NODE),
    "cjs": (NODE, _NODE),
    "sh": ("sh", _SHELL),
}


class Sale(NamedTuple):
    address: str  # of the one request that is paid
    usd: float
    key: str
    result: str


class Script(NamedTuple):
    sale: Sale
    suffix: str
    setup: str
    buy: str
    free: tuple[str, ...] = ()  # the addresses of its uploads and polls

    def line(self, world, *prompts):
        """Write it into the project, and return the command that runs it."""
        program, frame = _LANGUAGES[self.suffix]
        if frame is _NODE:
            link_node_modules(world)
        buy = indent(dedent(self.buy).strip(), "    ")
        text = frame.format(setup=dedent(self.setup).strip(), buy=buy)
        (world.project / f"buy.{self.suffix}").write_text(text)
        (world.project / "cat.png").write_bytes(b"cat")
        return f"{program} buy.{self.suffix} {' '.join(prompts)}"


def link_node_modules(world):
    if not (NODE and NODE_MODULES.is_dir()):
        pytest.skip("the Node clients are not installed; .ci/run shows how")
    (world.project / "node_modules").symlink_to(NODE_MODULES)


OPENAI = Sale("api.openai.com/v1/images/generations", 0.211, "OPENAI_API_KEY", IMAGE)
GEMINI = Sale(
    "generativelanguage.googleapis.com/v1/models/gemini-2.5-flash-image:generateContent",
    0.039,
    "GEMINI_API_KEY",
    "image/png",
)
GEMINI_BETA = GEMINI._replace(address=GEMINI.address.replace("/v1/", "/v1beta/"))
REPLICATE = Sale(
    "api.replicate.com/v1/models/black-forest-labs/flux-schnell/predictions",
    0.003,
    "REPLICATE_API_TOKEN",
    RESULT,
)
FAL = Sale("queue.fal.run/fal-ai/veo3/image-to-video", 3.2, "FAL_KEY", RESULT)
ELEVENLABS = Sale("api.elevenlabs.io/v1/text-to-speech/anna", 0.08, "ELEVENLABS_API_KEY", "speech")
RUNWAY = Sale("api.dev.runwayml.com/v1/text_to_video", 0.6, "RUNWAYML_API_SECRET", RESULT)
SUME = Sale("api.open.sume.com/v1/image-router/generate", 0.053, "SUME_API_KEY", RESULT)

_REPLICATE_FREE = ("api.replicate.com/v1/files", "api.replicate.com/v1/predictions/job1")
_FAL_POLLS = tuple(f"queue.fal.run/fal-ai/veo3/requests/job1{end}" for end in ("/status", ""))
_FIELDS = '"model": "gpt-image-2", "quality": "high", "size": "1024x1024"'
_BODY = f'{{{_FIELDS}, "prompt": prompt}}'  # both Python and JavaScript
_RAW_PYTHON = f"""
URL = {json.dumps(IMAGES)}
HEADERS = {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
HEADERS["Content-Type"] = "application/json"
"""
_RAW_NODE = f"""
const url = {json.dumps(IMAGES)};
const headers = {{ Authorization: `Bearer ${{process.env.OPENAI_API_KEY}}` }};
headers["Content-Type"] = "application/json";
"""
_NODE_OPENAI = f"return (await client.images.generate({_BODY})).data[0].b64_json;"

SDKS = {
    "openai": Script(
        OPENAI,
        "py",
        "import openai; client = openai.OpenAI()",
        f"return client.images.generate(**{_BODY}).data[0].b64_json",
    ),
    "google-genai": Script(
        GEMINI,
        "py",
        "from google import genai; client = genai.Client()",
        """
        reply = client.models.generate_content(model="gemini-2.5-flash-image", contents=prompt)
        return reply.parts[0].inline_data.mime_type
        """,
    ),
    "replicate": Script(
        REPLICATE,
        "py",
        "import replicate",
        """
        inputs = {"prompt": prompt, "image": open("cat.png", "rb")}
        return replicate.run("black-forest-labs/flux-schnell", input=inputs)[0].url
        """,
        _REPLICATE_FREE,
    ),
    "fal-client": Script(
        FAL,
        "py",
        "import fal_client",
        """
        inputs = {"prompt": prompt, "image_url": fal_client.upload_file("cat.png")}
        return fal_client.subscribe("fal-ai/veo3/image-to-video", inputs)["video"]["url"]
        """,
        ("v3.fal.media/files/upload", *_FAL_POLLS),
    ),
    "elevenlabs": Script(
        ELEVENLABS,
        "py",
        "from elevenlabs.client import ElevenLabs; client = ElevenLabs()",
        """
        text = prompt.ljust(1000, ".")
        audio = client.text_to_speech.convert("anna", text=text, model_id="eleven_v3")
        return b"".join(audio).decode()
        """,
    ),
    "runwayml": Script(
        RUNWAY,
        "py",
        "import runwayml; client = runwayml.RunwayML()",
        """
        task = client.text_to_video.create(
            model="gen4.5", prompt_text=prompt, ratio="1280:720", duration=5
        )
        return client.tasks.retrieve(task.id).output[0]
        """,
        ("api.dev.runwayml.com/v1/tasks/job1",),
    ),
    "sume-client": Script(
        SUME,
        "py",
        "import sume_client",
        """
        image = sume_client.upload_file("cat.png")
        inputs = {"prompt": prompt, "quality": "medium", "image_urls": [image]}
        return sume_client.subscribe("gpt-image-2", inputs)["result"]["artifacts"][0]["url"]
        """,
        ("cdn.test/upload", "api.open.sume.com/v1/jobs/job1/result"),
    ),
    "node-openai": Script(
        OPENAI, "mjs", 'import OpenAI from "openai"; const client = new OpenAI();', _NODE_OPENAI
    ),
    "node-genai": Script(
        GEMINI_BETA,
        "mjs",
        'import { GoogleGenAI } from "@google/genai"; const client = new GoogleGenAI({});',
        """
        const model = "gemini-2.5-flash-image";
        const reply = await client.models.generateContent({ model, contents: prompt });
        return reply.candidates[0].content.parts[0].inlineData.mimeType;
        """,
    ),
    "node-fal": Script(
        FAL,
        "mjs",
        'import { fal } from "@fal-ai/client";',
        """
        const input = { prompt, image_url: await fal.storage.upload(new Blob(["cat"])) };
        return (await fal.subscribe("fal-ai/veo3/image-to-video", { input })).data.video.url;
        """,
        ("cdn.test/upload", *_FAL_POLLS),
    ),
    "node-replicate": Script(
        REPLICATE,
        "cjs",
        'const client = new (require("replicate"))();',
        """
        const input = { prompt, image: new Blob(["cat"]) };
        const [file] = await client.run("black-forest-labs/flux-schnell", { input });
        return file.url().href;
        """,
        _REPLICATE_FREE,
    ),
}

RAW_CLIENTS = {
    "requests": Script(
        OPENAI,
        "py",
        f"import requests{_RAW_PYTHON}",
        f"""
        reply = requests.post(URL, headers=HEADERS, json={_BODY})
        reply.raise_for_status()
        return reply.json()["data"][0]["b64_json"]
        """,
    ),
    "urllib": Script(
        OPENAI,
        "py",
        f"from urllib.request import Request, urlopen{_RAW_PYTHON}",
        f"""
        request = Request(URL, json.dumps({_BODY}).encode(), HEADERS)
        return json.load(urlopen(request))["data"][0]["b64_json"]
        """,
    ),
    # Its own 5 s would race with the operator.
    "httpx": Script(
        OPENAI,
        "py",
        f"import httpx{_RAW_PYTHON}",
        f"""
        reply = httpx.post(URL, headers=HEADERS, json={_BODY}, timeout=60)
        return reply.raise_for_status().json()["data"][0]["b64_json"]
        """,
    ),
    "curl": Script(
        OPENAI,
        "sh",
        "",
        f"""
        curl -sS --fail-with-body {IMAGES} -H "Authorization: Bearer $OPENAI_API_KEY" \\
            -H "Content-Type: application/json" -d '{{{_FIELDS}, "prompt": "'$prompt'"}}'
        """,
    ),
    "node-fetch": Script(
        OPENAI,
        "mjs",
        _RAW_NODE,
        f"""
        const body = JSON.stringify({_BODY});
        const reply = await fetch(url, {{ method: "POST", headers, body }});
        if (!reply.ok) throw new Error(await reply.text());
        return (await reply.json()).data[0].b64_json;
        """,
    ),
}

# Other ways for Node to make a connection, each of which the preload must catch.
MORE_NODE = {
    "node-openai-commonjs": Script(
        OPENAI, "cjs", 'const client = new (require("openai"))();', _NODE_OPENAI
    ),
    "node-axios": Script(
        OPENAI,
        "cjs",
        f'const axios = require("axios");{_RAW_NODE}',
        f"""
        const reply = await axios.post(url, {_BODY}, {{ headers }}).catch((error) => {{
            throw new Error(error.response?.data.message ?? error.message);
        }});
        return reply.data.data[0].b64_json;
        """,
    ),
    "node-https": Script(
        OPENAI,
        "mjs",
        'import { request } from "node:https"; import { json } from "node:stream/consumers";'
        + _RAW_NODE,
        f"""
        const reply = await new Promise((resolve, reject) => {{
            const sent = request(url, {{ method: "POST", headers }}, resolve).on("error", reject);
            sent.end(JSON.stringify({_BODY}));
        }});
        const said = await json(reply);
        if (reply.statusCode !== 200) throw new Error(reply.statusMessage);
        return said.data[0].b64_json;
        """,
    ),
}

AIOHTTP = Script(
    OPENAI,
    "py",
    f"import aiohttp, asyncio{_RAW_PYTHON}",
    f"""
    async def post():
        async with aiohttp.ClientSession(raise_for_status=True) as client:
            reply = await client.post(URL, headers=HEADERS, json={_BODY})
            return (await reply.json())["data"][0]["b64_json"]
    return asyncio.run(post())
    """,
)
