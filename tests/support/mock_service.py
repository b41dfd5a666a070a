"""A service that wants a token: an API, a git host, npm's and pip's registries, and the models. For mock_internet.py.

The token is in ../token. Each request is appended to ../seen as METHOD HOST PATH and "known", "unknown" or "none",
with "LEAK" if the token has come anywhere but in a credential header.
"""
import base64
import hashlib
import json
import os
import subprocess
import time

import mock_model

DOCUMENTS = {
    "/user": {"login": "tester"},
    "/-/whoami": {"username": "tester"},
    "/@acme%2fapp": {"name": "@acme/app", "dist-tags": {"latest": "1.2.3"},
                     "versions": {"1.2.3": {"name": "@acme/app", "version": "1.2.3"}}},
}


class Service(mock_model.Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while not pieces or pieces[-1]:
            pieces.append(self.rfile.read(int(self.rfile.readline(), 16)))
            self.rfile.readline()
        return b"".join(pieces)

    def credential(self):
        given = self.headers.get("Authorization") or self.headers.get("X-Api-Key") or self.headers.get("X-Own") or ""
        if given.startswith("Basic "):
            return base64.b64decode(given[6:]).decode().partition(":")[2]
        return given.rpartition(" ")[2]

    def reply(self, status, body, *fields):
        self.send_response(status)
        for field in [*fields, ("Content-Length", len(body))]:
            self.send_header(*field)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def reply_in_chunks(self, pieces):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    @staticmethod
    def events():
        yield b"data: first\n\n"
        while not os.path.exists("go"):
            time.sleep(0.02)
        yield b"data: second\n\n"

    def echo_after_upgrade(self):
        self.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
        self.wfile.write(self.rfile.readline())
        self.close_connection = True

    def serve_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {"GIT_PROJECT_ROOT": "../forge", "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "tester",
                     "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
                     "CONTENT_TYPE": self.headers.get("Content-Type", ""), "PATH": os.environ["PATH"],
                     "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", "")}
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, stdout=subprocess.PIPE).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(200, content, *(line.split(": ", 1) for line in head.decode().splitlines()))

    def accept_before_reading(self):
        self.reply(200, b"accepted\n")
        length = len(self.read_body())
        with open("../seen", "a") as log:
            print("read", length, file=log)
        self.close_connection = True

    def break_off(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nhalf")
        self.close_connection = True

    def repeat_credential(self):
        field = b"X-Seen: %s\r\n" % self.headers["Authorization"].encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n%sTransfer-Encoding: chunked\r\n\r\n0\r\n%s\r\n" % (field, field))

    def serve(self):
        odd = {"/early": self.accept_before_reading, "/half": self.break_off, "/repeat": self.repeat_credential}
        if self.path in odd:
            return odd[self.path]()
        body = self.read_body()
        with open("../token") as file:
            token = file.read().strip()
        verdict = "known" if self.credential() == token else "unknown" if self.credential() else "none"
        has_leaked = token in self.path + self.headers.get("X-Note", "") or token.encode() in body
        with open("../seen", "a") as log:
            print(self.command, self.headers["Host"], self.path, verdict, *["LEAK"] * has_leaked, file=log)
        path = self.path.partition("?")[0]
        if path == "/digest":
            return self.reply(200, hashlib.sha256(body).hexdigest().encode() + b"\n")
        if path in ("/big", "/events"):
            return self.reply_in_chunks(self.events() if path == "/events" else [bytes(1 << 20)] * 20)
        if path == "/socket":
            return self.echo_after_upgrade()
        if path == "/away":
            return self.reply(302, b"", ("Location", "https://b.public.test/?" + self.credential()))
        if verdict != "known" and path != "/":
            return self.reply(401, b"who?\n", ("WWW-Authenticate", 'Basic realm="mock"'))
        if ".git/" in path:
            return self.serve_git(body)
        if path.startswith("/v1/") and self.command == "POST":
            return self.answer(path, body)
        if path == "/simple/app/":
            return self.reply(200, b'<a href="app-1.2.3.tar.gz">app</a>', ("Content-Type", "text/html"))
        if path in DOCUMENTS:
            return self.reply(200, json.dumps(DOCUMENTS[path]).encode(), ("Content-Type", "application/json"))
        self.reply(200, verdict.encode() + b"\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_TRACE = serve
