#!/usr/bin/env python3
"""mock_model.py PORT LOG: a model's API on loopback, which makes an agent run one shell command.

A prompt says RUN<<command>>. The answer calls the agent's shell tool with it, and the next answer repeats the tool's
output as RESULT<<output>>. A prompt without a command gets the earlier prompts' WORD-... words back. Each request's
path and key go to LOG, with any advice of the hook for sbx.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def texts(value):
    if isinstance(value, str):
        return [value]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for child in children for text in texts(child)]


def decide(turns, result_types):
    """A command to run, or else what to say."""
    for turn in reversed(turns):
        parts = turn.get("content") if isinstance(turn.get("content"), list) else []
        for part in [turn, *parts]:
            if part.get("type") in result_types:
                return None, "RESULT<<%s>>" % "".join(texts(part.get("content", part.get("output"))))
        if turn.get("role") == "assistant":
            break
        found = re.search(r"RUN<<(.*?)>>", "\n".join(texts(turn)), re.S)
        if found:
            return found[1], None
    return None, " ".join(["MOCK", *re.findall(r"WORD-\w+", " ".join(texts(turns)))])


def anthropic(request):
    command, text = decide(request["messages"], {"tool_result"})
    if command and any(tool.get("name") == "Bash" for tool in request.get("tools", [])):
        block = {"type": "tool_use", "id": "toolu_%d" % len(request["messages"]), "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text or "MOCK"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_%d" % len(request["messages"]), "type": "message", "role": "assistant",
               "model": request["model"], "content": [], "usage": usage}
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "usage": usage,
             "delta": {"stop_reason": "tool_use" if "name" in block else "end_turn"}},
            {"type": "message_stop"}]


def openai(request):
    command, text = decide(request["input"], {"function_call_output"})
    if command:
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "login": False})}
    else:
        item = {"type": "message", "role": "assistant", "id": "msg_1",
                "content": [{"type": "output_text", "text": text}]}
    return [{"type": "response.created", "response": {"id": "resp_1"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp_1"}}]


def gemini(_):
    return [{"candidates": [{"content": {"role": "model", "parts": [{"text": "MOCK"}]}, "finishReason": "STOP"}]}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.split("?")[0]
        keys = [self.headers.get(name) for name in ("Authorization", "X-Api-Key", "X-Goog-Api-Key")]
        with open(sys.argv[2], "a") as log:
            print(path, *filter(None, keys), *re.findall(r"sbx-launch allow[^\"\\]*", body.decode()), file=log)
        self.answer(path, body)

    def answer(self, path, body):
        for ending, answer in (("/messages", anthropic), ("/responses", openai), (":streamGenerateContent", gemini)):
            if path.endswith(ending):
                return self.stream(answer(json.loads(body)))
        self.send_error(404)

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in events:
            name = "event: %s\n" % event["type"] if "type" in event else ""
            self.wfile.write(("%sdata: %s\n\n" % (name, json.dumps(event))).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    open(sys.argv[2], "a").close()
    server.serve_forever()
