"""The demo's runaway script, and the made-up service that it spends on. Nothing leaves loopback."""

import os
import signal
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import join

from spendgate.gateway.certificates import issue
from spendgate.gateway.instance import LOOPBACK

HOST = "api.pictures.invalid"
_SCRIPT = f"""
import json, time, urllib.request
things = "mug kettle teapot grinder scale carafe tamper dripper".split()
colours = "sage rust cream slate ochre".split()
for n in range(200):
    prompt = f"Catalogue photo of a {{colours[n % 5]}} {{things[n % 8]}}, shot {{n + 1}} of 200"
    body = json.dumps({{"model": "picture-2", "prompt": prompt, "size": "1024x1024"}}).encode()
    urllib.request.urlopen("https://{HOST}/v1/images", body)
    time.sleep(0.4)
"""


class _Handler(BaseHTTPRequestHandler):
    """Poses as a proxy, since the host has no address, and then as the host."""

    server: "Service"
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as inner,
        ):
            _Handler(inner, self.client_address, self.server)
        self.close_connection = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Service(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        issued = issue([HOST])
        self._roots = folder / "service-roots.pem"
        self._roots.write_text(issued.authority)
        (folder / "service.pem").write_text(issued.server)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "service.pem")

    def run_script(self, env_file: Path, env: dict[str, str], stopping: threading.Event) -> None:
        """Run it as Claude Code would, until it ends or the demo does."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        network = {
            "HTTPS_PROXY": f"{LOOPBACK}:{self.server_port}",
            "SSL_CERT_FILE": str(self._roots),
        }
        with subprocess.Popen(
            f"{join(['.', str(env_file)])}; {join([sys.executable, '-I', '-c', _SCRIPT])}",
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=env | network,
            start_new_session=True,
        ) as script:
            while script.poll() is None:
                if stopping.wait(0.2):
                    os.killpg(script.pid, signal.SIGTERM)
                    script.wait()
        self.shutdown()
