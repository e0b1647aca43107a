"""A package index on loopback: uploads at `publish_url`, the simple API at `simple_url`."""

import hashlib
import re
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class IndexHandler(Handler):
    def do_GET(self):
        files = self.server.files
        kind, _, name = self.path.strip("/").partition("/")
        if kind == "files" and name in files:
            return self.reply(200, files[name], {"Content-Type": "application/octet-stream"})
        links = [
            f'<a href="/files/{file}#sha256={hashlib.sha256(data).hexdigest()}">{file}</a>'
            for file, data in files.items()
            if re.sub(r"[_.]", "-", file.partition("-")[0]) == name
        ]
        return self.reply(200 if links else 404, "\n".join(["<!DOCTYPE html>", *links]).encode())

    def do_POST(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = message_from_bytes(head + self.body(), policy=policy.HTTP)
        [part] = [part for part in form.iter_parts() if part.get_filename()]
        if self.server.refuses(name := part.get_filename()):
            return self.reply(403, b"Refused")
        if name in self.server.files:
            return self.reply(400, b"File already exists")
        self.server.files[name] = part.get_payload(decode=True)
        return self.reply(200)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def loopback_index():
    """`files` holds the uploads by name. Set `refuses` to a test on a file's name to fail its upload."""
    with serving(IndexHandler) as index:
        index.files, index.refuses = {}, lambda name: False
        index.publish_url, index.simple_url = f"{index.url}/upload/", f"{index.url}/simple/"
        yield index
