"""Times requests from inside a test network: `wire_client.py PEER_PORT PEER_ROOTS ROUNDS`."""

import base64
import json
import os
import ssl
import sys
import time
from collections import defaultdict
from http.client import HTTPSConnection
from urllib.parse import urlsplit

peer_port, peer_roots, rounds = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
ours = urlsplit(os.environ["HTTPS_PROXY"])
LOGIN = base64.b64encode(f"{ours.username}:{ours.password}".encode()).decode()
PORTS = {"direct": None, "ours": ours.port, "mitmproxy": peer_port}
CHAT = {"model": "gpt-5", "messages": [{"role": "user", "content": "Say hello. " * 100}]}
IMAGE = {"model": "gpt-image-2", "prompt": "a cat", "quality": "low"}
LARGE = {
    "model": "gpt-5",
    "input": [{"image_url": base64.b64encode(os.urandom(15 * 10**6)).decode()}],
}
CASES = {  # the host, path and body, and how many to a round
    "poll": ("api.openai.com", "/v1/videos/video_1", None, 10),
    "text call": ("api.openai.com", "/v1/chat/completions", CHAT, 10),
    "paid, by rule": ("api.openai.com", "/v1/images/generations", IMAGE, 3),
    "other host": ("code.test", "/page", None, 10),
    "20 MB text call": ("api.openai.com", "/v1/responses", LARGE, 0.2),
}
trust = ssl.create_default_context()
trust.load_verify_locations(peer_roots)
samples = defaultdict(list)


def connection(way, host):
    if PORTS[way] is None:
        return HTTPSConnection(host, context=trust)
    to = HTTPSConnection("127.0.0.1", PORTS[way], context=trust)
    to.set_tunnel(host, 443, {"Proxy-Authorization": f"Basic {LOGIN}"})
    return to


def send(name, to, path, body):
    began = time.perf_counter()
    to.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
    reply = to.getresponse()
    assert reply.status == 200, reply.read()
    reply.read()
    samples[name].append((time.perf_counter() - began) * 1000)


for case, (host, path, fields, share) in CASES.items():
    body = fields and json.dumps(fields).encode()
    kept = {way: connection(way, host) for way in PORTS}
    for _ in range(max(3, round(rounds * share))):
        for way in PORTS:
            send(f"{case}, kept alive: {way}", kept[way], path, body)
            fresh = connection(way, host)
            send(f"{case}, new connection: {way}", fresh, path, body)
            fresh.close()
print(json.dumps(samples))
