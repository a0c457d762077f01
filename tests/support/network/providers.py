"""What each provider would answer, as far as its SDKs need. Every job has ended when polled."""

import json
import mimetypes
from urllib.parse import urlsplit

IMAGE = "aW1hZ2U="
RESULT = "https://cdn.test/result"
UPLOAD = "https://cdn.test/upload"


def reply_to(request, folder):
    """Return the status, the headers, and a body of bytes or of JSON."""
    host, path = request["host"], urlsplit(request["path"]).path
    if (site := folder / "sites" / host).is_dir():
        return _file(site / path.lstrip("/"))
    if "spendgate-custody-" in json.dumps(request["headers"]):
        return 401, {}, {"detail": "no such key"}
    if path.startswith("/v1/images/"):
        return 200, {}, {"created": 1, "data": [{"b64_json": IMAGE}]}
    if path == "/v1/open/estimate" and "brand-new" in request["body"]:
        return 200, {}, {"data": {"usd": "1.25"}}
    if path == "/v1/chat/completions" and '"stream":true' in request["body"].replace(" ", ""):
        return 200, {"Content-Type": "text/event-stream"}, _chat_events("Hello, ", "world")
    if path.endswith("-image:generateContent"):
        part = {"inlineData": {"mimeType": "image/png", "data": IMAGE}}
        return 200, {}, {"candidates": [{"content": {"parts": [part]}}]}
    if path.startswith("/v1/text-to-speech/"):
        return 200, {"Content-Type": "audio/mpeg"}, b"speech"
    return 200, {}, _REPLIES.get(f"{host}{path}", {"stand_in": "answered"})


def _file(path):
    path = path / "index.html" if path.is_dir() else path
    if not path.is_file():
        return 404, {}, b""
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return 200, {"Content-Type": kind}, path.read_bytes()


def _chat_events(*words):
    chunks = [json.dumps({"choices": [{"index": 0, "delta": {"content": w}}]}) for w in words]
    return "".join(f"data: {data}\n\n" for data in [*chunks, "[DONE]"]).encode()


def _prediction(status, output=None):
    about = {"id": "job1", "model": "black-forest-labs/flux-schnell", "version": "1"}
    urls = {"get": "https://api.replicate.com/v1/predictions/job1"}
    return {**about, "status": status, "output": output, "urls": urls}


_FAL_JOB = "queue.fal.run/fal-ai/veo3/requests/job1"
_REPLIES = {
    "api.replicate.com/v1/files": {
        "id": "file1",
        "name": "cat.png",
        "content_type": "image/png",
        "size": 3,
        "etag": "1",
        "checksums": {},
        "metadata": {},
        "created_at": "2027-01-01",
        "expires_at": None,
        "urls": {"get": UPLOAD},
    },
    "api.replicate.com/v1/models/black-forest-labs/flux-schnell/predictions": _prediction(
        "starting"
    ),
    "api.replicate.com/v1/predictions/job1": _prediction("succeeded", [RESULT]),
    "rest.fal.ai/storage/auth/token": {
        "token": "upload-token",
        "token_type": "Bearer",
        "base_url": "https://v3.fal.media",
        "expires_at": "2999-01-01T00:00:00+00:00",
    },
    "rest.fal.ai/storage/upload/initiate": {"upload_url": UPLOAD, "file_url": UPLOAD},
    "v3.fal.media/files/upload": {"access_url": UPLOAD},
    "queue.fal.run/fal-ai/veo3/image-to-video": {
        "request_id": "job1",
        "response_url": f"https://{_FAL_JOB}",
        "status_url": f"https://{_FAL_JOB}/status",
        "cancel_url": f"https://{_FAL_JOB}/cancel",
    },
    f"{_FAL_JOB}/status": {"status": "COMPLETED", "request_id": "job1", "logs": []},
    _FAL_JOB: {"video": {"url": RESULT}},
    "api.dev.runwayml.com/v1/text_to_video": {"id": "job1"},
    "api.dev.runwayml.com/v1/tasks/job1": {"id": "job1", "status": "SUCCEEDED", "output": [RESULT]},
    "api.open.sume.com/v1/open/catalog/gpt-image-2": {"data": {"kind": "image"}},
    "api.open.sume.com/v1/files/generate-upload-url": {
        "data": {"public_url": UPLOAD, "upload_url": UPLOAD}
    },
    "api.open.sume.com/v1/image-router/generate": {"data": {"request_id": "job1"}},
    "api.open.sume.com/v1/jobs/job1/status": {"data": {"sume_status": "completed"}},
    "api.open.sume.com/v1/jobs/job1/result": {"data": {"result": {"artifacts": [{"url": RESULT}]}}},
}
