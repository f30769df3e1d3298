"""Certificates, users files and HTTP calls, for tests of a node with security."""

import base64
import http.client
import json
import ssl

import psycopg
from harness import BINARY, PATIENCE_S, run


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.file, self.key = self.request("authority")

    def request(self, name, *words):
        files = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", files[1]]
        run("openssl", "req", "-x509", "-days", 2, "-subj", f"/CN={name}", *key, "-out", files[0], *words)
        return files

    def issue(self, name="node", address="127.0.0.1"):
        """A certificate for loopback, and its key."""
        names = [
            "-addext",
            f"subjectAltName=DNS:localhost,IP:{address}",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        return self.request(name, "-CA", self.file, "-CAkey", self.key, *names)

    def flags(self, name="node", address="127.0.0.1"):
        certificate, key = self.issue(name, address)
        return "--tls-cert", certificate, "--tls-key", key


def password_of(name):
    return f"{name}'s: hunter2"


class Users:
    def __init__(self, path):
        self.path = path

    def verb(self, *words, stdin="", check=True):
        return run(BINARY, "user", *words, "--users", self.path, stdin=stdin, check=check)

    def add(self, name, *grants, role="reader", password=None):
        flags = [f"--grant={grant}" for grant in grants]
        self.verb("add", name, "--role", role, *flags, stdin=f"{password or password_of(name)}\n")


def log_in(node, user, authority=None, **options):
    tls = {"sslmode": "verify-full", "sslrootcert": str(authority.file)} if authority else {}
    given = {"user": user, "password": password_of(user), "autocommit": True} | tls | options
    return psycopg.connect(host=node.host, port=node.port, dbname="ectype", **given)


def call(node, method, path, body=None, user=None, password=None, authority=None, headers=None):
    """The status, and the body: decoded if it is JSON."""
    place = {"host": node.host, "port": node.http_port, "timeout": PATIENCE_S}
    if authority:
        client = http.client.HTTPSConnection(
            **place, context=ssl.create_default_context(cafile=authority.file)
        )
    else:
        client = http.client.HTTPConnection(**place)
    headers = dict(headers or {})
    if user:
        secret = base64.b64encode(f"{user}:{password or password_of(user)}".encode())
        headers["Authorization"] = b"Basic " + secret
    try:
        client.request(method, path, json.dumps(body) if isinstance(body, dict | list) else body, headers)
        response = client.getresponse()
        text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text
    finally:
        client.close()
