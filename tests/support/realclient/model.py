"""A scripted model: `model.py FOLDER PLACE COMMAND...` serves it while COMMAND runs.

PLACE is "here", "new" for a new network namespace, or the folder of the Network that it is in.
"""

import fcntl
import json
import os
import re
import signal
import socket
import ssl
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER, PLACE = Path(sys.argv[1]), sys.argv[2]


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def next_calls(request):
    """Find the last "play:NAME" that a user wrote, and count the turns taken since."""
    plays, taken = json.loads((FOLDER / "plays.json").read_text()), 0
    for message in reversed(request["messages"] if request.get("tools") else []):
        if message["role"] == "assistant":
            taken += 1
        elif names := re.findall(
            r"play:(\w+)", " ".join(b.get("text", "") for b in blocks_of(message))
        ):
            return next(iter(plays[names[-1]][taken:]), [])
    return []


def reply(request):
    calls = next_calls(request)
    usage = {"input_tokens": 1, "output_tokens": 1}
    opening = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "content": [],
    }
    yield "message_start", {"message": {**opening, "model": request["model"], "usage": usage}}
    parts = [
        (
            {
                "type": "tool_use",
                "id": f"toolu_{uuid.uuid4().hex}",
                "name": call["name"],
                "input": {},
            },
            {"type": "input_json_delta", "partial_json": json.dumps(call["input"])},
        )
        for call in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."})]
    for index, (block, delta) in enumerate(parts):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield (
        "message_delta",
        {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
    )
    yield "message_stop", {}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not request.get("stream"):
            return self.send_error(404)
        blocks = [block for message in request["messages"] for block in blocks_of(message)]
        with open(FOLDER / "told.jsonl", "a") as told:
            told.write("".join(json.dumps(b) + "\n" for b in blocks if b["type"] == "tool_result"))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, data in reply(request):
            self.wfile.write(
                f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode()
            )
        return None

    def log_message(self, *_):
        pass


if PLACE == "new":  # a new network namespace starts with its loopback down
    SIOCSIFFLAGS, IFF_UP = 0x8914, 1
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sh", b"lo", IFF_UP).ljust(40, b"\0"))
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
origin = "http://127.0.0.1"
if PLACE not in ("here", "new"):  # HTTPS to a named host, so that a proxy variable would apply
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(Path(PLACE) / "server.pem")
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    origin = "https://api.acme.test"
threading.Thread(target=server.serve_forever, daemon=True).start()
url = {"ANTHROPIC_BASE_URL": f"{origin}:{server.server_port}"}
client = subprocess.Popen(sys.argv[3:], env=os.environ | url)
signal.signal(signal.SIGTERM, lambda *_: client.terminate())
signal.signal(signal.SIGUSR1, lambda *_: client.kill())
sys.exit(client.wait())
