"""S3 and HDFS as the tests read them, and proxies that put faults between them and ectype."""

import contextlib
import datetime
import hashlib
import hmac
import http.client
import http.server
import json
import select
import socket
import socketserver
import threading
import urllib.parse
import uuid
from xml.etree import ElementTree

from replicating import Folder

KEY_ID, SECRET = "ectype", "ectype-secret"


def exchange(method, url, body=b"", headers=None):
    parts = urllib.parse.urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc)) as connection:
        connection.request(method, f"{parts.path}?{parts.query}".removesuffix("?"), body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()


class Bucket(Folder):
    """A new one, with the store below a prefix."""

    def __init__(self, endpoint):
        self.endpoint, self.name = endpoint, f"b{uuid.uuid4().hex}"
        self.url, self.options = f"s3://{self.name}/a%20b", {"s3-endpoint-uri": endpoint}
        self.request("PUT", None)

    def request(self, method, key, body=b"", **query):
        path = urllib.parse.quote(f"/{self.name}" + (f"/a b/{key}" if key else ""))
        query = urllib.parse.urlencode(sorted(query.items()), quote_via=urllib.parse.quote)
        now, digest = (
            f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}",
            hashlib.sha256(body).hexdigest(),
        )
        headers = {"host": self.endpoint.split("/")[2], "x-amz-content-sha256": digest, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/us-east-1/s3/aws4_request"
        lines = [
            method,
            path,
            query,
            *(f"{name}:{value}" for name, value in headers.items()),
            "",
            names,
            digest,
        ]
        summary = ["AWS4-HMAC-SHA256", now, scope, hashlib.sha256("\n".join(lines).encode()).hexdigest()]
        signature = f"AWS4{SECRET}".encode()
        for part in *scope.split("/"), "\n".join(summary):
            signature = hmac.digest(signature, part.encode(), "sha256")
        credential = f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}"
        headers["authorization"] = f"{credential}, SignedHeaders={names}, Signature={signature.hex()}"
        status, headers, data = exchange(method, f"{self.endpoint}{path}?{query}", body, headers)
        assert status < 300, data
        return headers, data

    def files(self):
        """Unfinished uploads too."""
        keys, mark = [], {}
        while mark is not None:
            page = ElementTree.fromstring(self.request("GET", None, **mark, **{"list-type": 2})[1])
            keys += [key.text for key in page.findall("{*}Contents/{*}Key")]
            token = page.findtext("{*}NextContinuationToken")
            mark = {"continuation-token": token} if token else None
        uploads = ElementTree.fromstring(self.request("GET", None, uploads="")[1])
        keys += [f"{key.text} (unfinished)" for key in uploads.findall("{*}Upload/{*}Key")]
        return sorted(key.removeprefix("a b/") for key in keys)

    def read(self, key):
        return self.request("GET", key)[1]

    def write(self, key, data):
        self.request("PUT", key, data)


class HdfsFolder(Folder):
    def __init__(self, address):
        name = uuid.uuid4().hex
        self.url, self.root = f"{address}/{name}", f"{address.replace('hdfs', 'http')}/webhdfs/v1/{name}"

    def request(self, method, key, operation, body=b""):
        url = f"{self.root}/{urllib.parse.quote(key)}?user.name=test&op={operation}"
        status, headers, data = exchange(method, url)
        if status == 307:
            status, _, data = exchange(method, headers["location"], body)
        assert status < 300 or (status, operation) == (404, "LISTSTATUS"), data
        return data

    def files(self, folder=""):
        listing = json.loads(self.request("GET", folder, "LISTSTATUS"))
        keys = []
        for entry in listing.get("FileStatuses", {}).get("FileStatus", []):
            key = folder + entry["pathSuffix"]
            keys += self.files(f"{key}/") if entry["type"] == "DIRECTORY" else [key]
        return sorted(keys)

    def read(self, key):
        return self.request("GET", key, "OPEN")

    def write(self, key, data):
        self.request("PUT", key, "CREATE&overwrite=true", data)


@contextlib.contextmanager
def serving(handler):
    """Gives HOST:PORT."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def http_server(answer):
    """answer(request) gives a status, headers and a body. A body that is short of its length is cut off."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, body = answer(self)
            self.send_response_only(status)
            for name, value in headers.items():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_DELETE = handle_any

    return serving(Handler)


def forward(request, endpoint):
    return exchange(request.command, endpoint + request.path, request.body, dict(request.headers))


def tcp_proxy(address, on_reply):
    """Calls on_reply() when the server begins to answer, and before the client hears of it."""
    host, port = address.split(":")

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((host, int(port))) as server, contextlib.suppress(OSError):
                has_asked = False
                while data := (ready := select.select([self.request, server], [], [])[0][0]).recv(1 << 20):
                    if ready is server and has_asked:
                        on_reply()
                    has_asked = ready is not server
                    (server if has_asked else self.request).sendall(data)

    return serving(Handler)
