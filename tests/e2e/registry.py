"""A stand-in for Confluent's schema registry on loopback, and messages in its wire format."""

import base64
import http.server
import io
import json
import threading

import fastavro

USER, PASSWORD = "reader", "s3cret-word"


class Registry(http.server.ThreadingHTTPServer):
    """`trouble` is None, an HTTP status to answer with, or "silence"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.schemas, self.requests, self.trouble = {}, [], None
        self.released = threading.Event()
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()

    def register(self, schema):
        known = [number for number, other in self.schemas.items() if other == schema]
        number = known[0] if known else 1000 + len(self.schemas)
        self.schemas[number] = schema
        return number

    def encode(self, schema, value):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, fastavro.parse_schema(schema), value)
        return b"\0" + self.register(schema).to_bytes(4) + body.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.requests.append(self.path)
        if registry.trouble == "silence":
            registry.released.wait()
            return
        schema = registry.schemas.get(int(self.path.removeprefix("/schemas/ids/")))
        if (
            self.headers["Authorization"]
            != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        ):
            self.answer(401, {"error_code": 401})
        elif registry.trouble:
            self.answer(registry.trouble, {"message": "try later"})
        elif schema is None:
            self.answer(404, {"error_code": 40403, "message": "Schema not found"})
        else:
            self.answer(200, {"schema": json.dumps(schema)})

    def answer(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass
