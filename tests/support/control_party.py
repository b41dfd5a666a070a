#!/usr/bin/env python3
"""control_party.py MODE NAME: an ill-behaved party on the control socket of a test's sandbox. It prints what
came of it."""

import os
import socket
import struct
import sys
import time

mode, name = sys.argv[1:3]
address = "\0sbx/%s/%s" % (os.environ.get("OWNER", os.geteuid()), name)


def connect():
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.connect(address)
    return client


def words_from(client):
    return client.recv(1 << 16).decode().split("\0")


def request(*words, proof=None, nonce=None):
    client = connect()
    greeting = words_from(client)
    if greeting[0] != "sbx-control":
        return client, greeting
    pid = struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    shown = os.open(proof or "/proc/%d/fd/%s" % (pid, greeting[3]), os.O_PATH)
    socket.send_fds(client, ["".join(word + "\0" for word in (nonce or greeting[4], *words)).encode()], [shown])
    return client, words_from(client)


def hold():
    print("holding", flush=True)
    time.sleep(1000)


if mode == "ask":
    print(*request(*sys.argv[3:])[1][:2])
elif mode == "forge":
    print(*request("stop", "0", proof="/")[1][:2])
    print(*request("stop", "0", nonce="0")[1][:2])
elif mode == "flood":
    while True:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK) as client:
            if client.connect_ex(address):
                sys.exit(print("full"))
elif mode == "stall":
    clients = [connect() for _ in range(300)] + [request("log", "1")]
    connect().send(os.urandom(60000))
    hold()
elif mode in ("pose", "future"):
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.bind(address)
    server.listen()
    print("holding", flush=True)
    while True:
        client = server.accept()[0]
        try:
            client.send("\0".join(["sbx-control", "1" if mode == "pose" else "2", "9.0", "3", "n", ""]).encode())
        except OSError:
            pass
