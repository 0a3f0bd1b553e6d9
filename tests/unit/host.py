"""A web server on loopback for the files in a folder, with faults to order: host.py FOLDER [CERTIFICATE].

The file NAME.faults holds one action a line for the coming requests of NAME. Each is used once,
unless it starts with `always`. Requests are logged to requests.log in the folder.
"""

import hashlib
import os
import re
import socket
import ssl
import struct
import sys
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(sys.argv[1])
LOCK = threading.Lock()


def next_action(path):
    script = Path(f"{path}.faults")
    lines = script.read_text().splitlines() if script.exists() else []
    if not lines:
        return ["serve"]
    if lines[0].startswith("always "):
        return lines[0].split()[1:]
    script.write_text("".join(f"{line}\n" for line in lines[1:]))
    return lines[0].split()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        self.file = ROOT / (name + "index.html" if name.endswith("/") else name).lstrip("/")
        with LOCK, (ROOT / "requests.log").open("a") as log:
            print(self.command, self.path, self.headers.get("Range", "whole"), file=log)
            action, *arguments = next_action(self.file)
        getattr(self, f"act_{action}")(*arguments)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def answer(self, status, body=b"", headers=(), cut=None):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[:cut])

    def act_serve(self, *, ranges=True, tagged=True, if_range=True, cut=None):
        if not self.file.is_file():
            return self.answer(404, b"no such file")
        data = self.file.read_bytes()
        tag = f'"{hashlib.sha256(data).hexdigest()[:16]}"'
        headers = [("ETag", tag)] if tagged else []
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not (ranges and wanted) or (if_range and self.headers.get("If-Range", tag) != tag):
            return self.answer(200, data, headers, cut)
        start, last = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
        if start >= len(data):
            return self.answer(416)
        headers.append(("Content-Range", f"bytes {start}-{last}/{len(data)}"))
        return self.answer(206, data[start : last + 1], headers, cut)

    def act_no_ranges(self):
        self.act_serve(ranges=False)

    def act_no_if_range(self):
        self.act_serve(if_range=False)

    def act_cut(self, count, untagged=""):
        self.act_serve(tagged=not untagged, cut=int(count))
        self.close_connection = True

    def act_stall(self, count=None):
        if count:
            self.act_cut(count)
        self.rfile.read()

    def act_reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())
        self.close_connection = True

    def act_status(self, status, *headers):
        self.answer(int(status), b"as ordered", [header.split(":", 1) for header in headers])

    def act_echo(self):
        self.answer(200, f"{self.command}\n{self.headers}".encode() + self.body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


def main():
    servers = [Server(("127.0.0.1", 0), Handler) for _ in range(2)]
    schemes = ["http", "http"]
    if sys.argv[2:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[2])
        servers[0].socket = context.wrap_socket(servers[0].socket, server_side=True)
        schemes[0] = "https"
    print(
        *(
            f"{scheme}://127.0.0.1:{server.server_port}"
            for scheme, server in zip(schemes, servers, strict=True)
        ),
        flush=True,
    )
    threading.Thread(target=servers[1].serve_forever, daemon=True).start()
    servers[0].serve_forever()


main()
