"""mock_internet.py SCRIPT: runs a shell script, as an ordinary user, beside a small internet.

It has to start as root of new user, mount and network namespaces. What its servers see is appended to ../seen.

  DNS    *.public.test is 203.0.113.1, *.six.test 2001:db8::1, *.inner.test 10.0.0.1, and *.slow.test never answers;
         *.mixed.test is 10.0.0.1, a dead 203.0.113.2, and 2001:db8::1
  80, 443, 8080   HTTP from ./www (443 with ../tls.pem, if it exists)
         With ../mock_service.py, that answers instead, and also for GitHub's, npm's and the models' names
  7      answers with the digest of all that it got, after the client's half-close
  9      half-closes at once, and then notes what it gets
  3128   a proxy on 10.0.0.1 that wants user:p@ss, and sends everything to 203.0.113.1. As Squid does, it refuses a
         tunnel to port 8080, and forwards plain requests
  22     sshd, if ../sshd_config exists
"""
import base64
import functools
import hashlib
import http.server
import importlib
import os
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading

ZONES = {"public.test": ["203.0.113.1"], "six.test": ["2001:db8::1"], "inner.test": ["10.0.0.1"],
         "mixed.test": ["10.0.0.1", "203.0.113.2", "2001:db8::1"]}


def note(line):
    with open("../seen", "a") as log:
        print(line, file=log)


def receive_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def resolve(request, client, _):
    query, server = request
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1:at + 1 + query[at]].decode().lower())
        at += query[at] + 1
    note("dns " + ".".join(labels))
    zone = ".".join(labels[-2:])
    if zone == "slow.test":
        return
    kind = struct.unpack_from("!H", query, at + 1)[0]
    family = socket.AF_INET if kind == 1 else socket.AF_INET6
    found = [socket.inet_pton(family, a) for a in ZONES.get(zone, []) if (":" in a) == (kind != 1)]
    answers = b"".join(struct.pack("!HHHIH", 0xc00c, kind, 1, 0, len(a)) + a for a in found)
    header = query[:2] + struct.pack("!HHHHH", 0x8180 if zone in ZONES else 0x8183, 1, len(found), 0, 0)
    server.sendto(header + query[12:at + 5] + answers, client)


def digest(connection, *_):
    connection.sendall(hashlib.sha256(receive_all(connection)).hexdigest().encode())


def sink(connection, *_):
    connection.shutdown(socket.SHUT_WR)
    note(f"sink {len(receive_all(connection))}")


def copy(source, sink):
    while data := source.recv(1 << 16):
        sink.sendall(data)
    sink.shutdown(socket.SHUT_WR)


def proxy(connection, *_):
    head = connection.recv(4096).decode()
    note(head.splitlines()[0])
    method, target = head.split()[:2]
    if base64.b64encode(b"user:p@ss").decode() not in head:
        return connection.sendall(b"HTTP/1.1 407 Login\r\n\r\n")
    if method != "CONNECT":
        return connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nforwarded\n")
    if target.endswith(":8080"):
        return connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
    with socket.create_connection(("203.0.113.1", int(target.rpartition(":")[2]))) as server:
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        threading.Thread(target=copy, args=(connection, server), daemon=True).start()
        copy(server, connection)


def sshd(connection, *_):
    subprocess.run(["unshare", "-U", "--map-user=65534", "--map-group=65534",
                    shutil.which("sshd"), "-ie", "-f", "../sshd_config"],
                   stdin=connection, stdout=connection)


class Pages(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        note("http at " + self.connection.getsockname()[0])


class StreamServer(socketserver.ThreadingTCPServer):
    request_queue_size = 2048
    daemon_threads = True

    def handle_error(self, *_):
        pass


def serve(address, port, handler, kind=StreamServer):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = type("Server", (kind,), {"address_family": family})((address, port), handler)
    if port == 443 and os.path.exists("../tls.pem"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("../tls.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main():
    addresses = ["203.0.113.1", "10.0.0.1"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if subprocess.run(["ip", "address", "add", "2001:db8::1", "dev", "lo", "nodad"]).returncode == 0:
        addresses.append("2001:db8::1")
    for address in addresses[:2]:
        subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
    for name, content in [("resolv.conf", "nameserver 10.0.0.1\n"), ("hosts", "127.0.0.1 localhost own.test\n")]:
        with open("../" + name, "w") as file:
            file.write(content)
        subprocess.run(["mount", "--bind", "../" + name, "/etc/" + name], check=True)
    pages = functools.partial(Pages, directory="www")
    if os.path.exists("../mock_service.py"):
        pages = importlib.import_module("mock_service").Service
        ZONES.update(dict.fromkeys(["github.com", "npmjs.org", "anthropic.com", "openai.com"], ["203.0.113.1"]))
    for address in addresses + ["127.0.0.1"]:
        for port, handler in {80: pages, 443: pages, 8080: pages, 7: digest, 9: sink, 22: sshd}.items():
            serve(address, port, handler)
    serve("10.0.0.1", 3128, proxy)
    serve("10.0.0.1", 53, resolve, socketserver.ThreadingUDPServer)
    return subprocess.run(["unshare", "-U", "--map-user=65534", "--map-group=65534", "sh", sys.argv[1]]).returncode


sys.exit(main())
