"""An MCP server that plays a script, over standard input and output or over HTTP, with the 2025-06-18 handshake.

    python mcp_server.py SCRIPT.json CALLS.jsonl

The script is `{"tools": [...], "results": {TOOL: [...]}, "page_size": 50}`, and is read again when it changes.
Tools are as `tools/list` gives them. A call takes the first of its tool's results whose `when` matches its
arguments. Results with no `when` are taken in turn, and the last repeats. With none, the arguments are echoed.

A result is its text, or an object with any of: `text`, `content`, `structured`, `is_error`, `sleep` (seconds),
`after` (wait until this file exists), `exit` (die without answering), `environment` (answer with the process's
variables) and `announce` (tell the client that the tools have changed).

Each call is logged as a line of `{"tool", "arguments"}` before it runs. Turns are counted in that log, so a
restarted server carries on where the last one stopped.
"""

import json
import os
import sys
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def tool(name, description="", *, read_only=False, **parameters):
    """A tool with required string parameters, each given as its description."""
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": list(properties)},
        "annotations": {"readOnlyHint": read_only},
    }


class McpServer:
    """A test's handle on a scripted server."""

    def __init__(self, folder, tools, results=None, page_size=50):
        folder.mkdir(parents=True, exist_ok=True)
        self.script, self.log = folder / "script.json", folder / "calls.jsonl"
        self.play(tools, results, page_size)

    def play(self, tools, results=None, page_size=50):
        draft = self.script.with_suffix(".new")
        draft.write_text(json.dumps({"tools": tools, "results": results or {}, "page_size": page_size}))
        draft.replace(self.script)

    @property
    def settings(self):
        """Its entry under `mcp_servers`."""
        return {"command": sys.executable, "args": ["-I", __file__, str(self.script), str(self.log)]}

    @property
    def calls(self):
        return read_log(self.log)

    @contextmanager
    def over_http(self, port=0, token=None):
        """Serve on loopback, and yield the port. With a token, other requests get 401."""
        with ThreadingHTTPServer(("127.0.0.1", port), Http) as server:
            server.player, server.token, server.sessions = Player(self.script, self.log), token, set()
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield server.server_port
            finally:
                server.shutdown()


def read_log(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


class Refusal(Exception):
    pass


class Player:
    def __init__(self, script, log, send=lambda message: None):
        self.script_path, self.log, self.send = script, log, send
        self.lock = threading.Lock()
        self.greeted = False
        self.stamp = None
        self.reread()

    def reread(self):
        status = self.script_path.stat()
        if (stamp := (status.st_ino, status.st_mtime_ns)) != self.stamp:
            self.script, self.stamp = json.loads(self.script_path.read_text()), stamp

    def answer(self, request):
        """The response to a message, or `None` for a notification."""
        if "id" not in request:
            return None
        try:
            outcome = {"result": self.result(request["method"], request.get("params") or {})}
        except Refusal as refusal:
            outcome = {"error": dict(zip(("code", "message"), refusal.args, strict=True))}
        return {"jsonrpc": "2.0", "id": request["id"], **outcome}

    def result(self, method, params):
        if method == "initialize":
            self.greeted = True
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "scripted", "version": "1"},
            }
        if method not in ("ping", "tools/list", "tools/call"):
            raise Refusal(-32601, "Method not found")
        if not self.greeted:
            raise Refusal(-32600, "Not initialized")
        self.reread()
        if method == "tools/list":
            start = int(params.get("cursor") or 0)
            end = start + self.script.get("page_size", 50)
            more = {"nextCursor": str(end)} if end < len(self.script["tools"]) else {}
            return {"tools": self.script["tools"][start:end], **more}
        return self.call(params["name"], params.get("arguments") or {}) if method == "tools/call" else {}

    def call(self, name, arguments):
        listed = next((tool for tool in self.script["tools"] if tool["name"] == name), None)
        if listed is None:
            raise Refusal(-32602, f"Unknown tool: {name}")
        if missing := [key for key in listed["inputSchema"].get("required") or () if key not in arguments]:
            raise Refusal(-32602, f"Missing arguments: {', '.join(missing)}")
        with self.lock:
            turn = sum(call["tool"] == name for call in read_log(self.log))
            with self.log.open("a") as log:
                log.write(json.dumps({"tool": name, "arguments": arguments}) + "\n")
        step = self.step(name, arguments, turn)
        time.sleep(step.get("sleep", 0))
        while "after" in step and not Path(step["after"]).exists():
            time.sleep(0.01)
        if step.get("exit"):
            os._exit(1)
        if step.get("announce"):
            self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        text = json.dumps(dict(os.environ)) if step.get("environment") else step.get("text", json.dumps(arguments))
        result = {
            "content": step.get("content", [{"type": "text", "text": text}]),
            "isError": step.get("is_error", False),
        }
        return result | ({"structuredContent": step["structured"]} if "structured" in step else {})

    def step(self, name, arguments, turn):
        steps = [
            {"text": step} if isinstance(step, str) else step for step in self.script.get("results", {}).get(name, [])
        ]
        for step in steps:
            if "when" in step and step["when"].items() <= arguments.items():
                return step
        in_turn = [step for step in steps if "when" not in step] or [{}]
        return in_turn[min(turn, len(in_turn) - 1)]


class Http(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = self.headers["Mcp-Session-Id"]
        if self.server.token and self.headers["Authorization"] != f"Bearer {self.server.token}":
            return self.reply(401)
        if request.get("method") == "initialize":
            self.server.sessions.add(session := uuid.uuid4().hex)
        if session not in self.server.sessions:
            return self.reply(404 if session else 400)
        response = self.server.player.answer(request)
        return self.reply(200, json.dumps(response).encode(), session) if response else self.reply(202)

    def do_GET(self):
        self.reply(405)

    do_DELETE = do_GET

    def reply(self, status, body=b"", session=None):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            if body:
                self.send_header("Content-Type", "application/json")
                self.send_header("Mcp-Session-Id", session)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve_stdio(script, log):
    writing = threading.Lock()

    def send(message):
        if message:
            with writing:
                print(json.dumps(message), flush=True)  # noqa: T201

    player = Player(script, log, send)
    for line in sys.stdin:
        threading.Thread(
            target=lambda request: send(player.answer(request)), args=(json.loads(line),), daemon=True
        ).start()


if __name__ == "__main__":
    serve_stdio(Path(sys.argv[1]), Path(sys.argv[2]))
