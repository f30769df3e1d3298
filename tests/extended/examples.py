"""Runs the examples in the docs as a reader would, with loopback in place of every host."""

import contextlib
import os
import re
import shlex
import socket
import subprocess
import textwrap

from harness import BINARY, PATIENCE_S, POSTGRES_BIN, ROOT, Server, wait_until

PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
FENCED = re.compile(r"^ *```\w*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
ELSEWHERE = re.compile(
    r"\.example|\b10\.0\.0\.|\b0\.0\.0\.0|@HOST|@db\b|:(5432|5439|9439|7439|9092|8083|2379)\b"
)

unclaimed = {(page, text) for page, path in PAGES.items() for text in FENCED.findall(path.read_text())}


def example(page, words):
    """The one fenced block of the page that has these words."""
    [text] = [text for text in FENCED.findall(PAGES[page].read_text()) if words in text]
    unclaimed.discard((page, text))
    return textwrap.dedent(text)


def commands_in(block):
    command = ""
    for line in block.splitlines(keepends=True):
        command += line
        with contextlib.suppress(ValueError):  # an open quote
            if shlex.split(command, comments=True) and not line.endswith("\\\n"):
                yield command
                command = ""


def shape(text):
    """Without its figures."""
    return re.sub(r"\d+(\.\d+)?", "N", text).strip()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class Reader(contextlib.ExitStack):
    """Works in an empty folder. `stand_ins` gives, in order, what to put for each text in an example."""

    def __init__(self, folder):
        super().__init__()
        sql, http, peer = free_ports(3)
        self.folder, self.node, self.background = folder, Server(sql), {}
        self.stand_ins = {"build/ectype": "ectype", "0.0.0.0": "127.0.0.1", "10.0.0.1": "127.0.0.1"}
        self.stand_ins |= {":5439": f":{sql}", ":9439": f":{http}", ":7439": f":{peer}"}
        self.env = {
            "PATH": os.pathsep.join([str(BINARY.resolve().parent), str(POSTGRES_BIN), os.defpath]),
            "HOME": str(folder),
            "ECTYPE_LISTEN": f"127.0.0.1:{sql}",
            "ECTYPE_HTTP": f"127.0.0.1:{http}",
        }
        self.callback(self.stop)

    def here(self, text):
        for theirs, ours in self.stand_ins.items():
            text = text.replace(theirs, str(ours))
        assert not ELSEWHERE.search(text), f"this would leave the test's own servers: {text}"
        return text

    def write(self, name, text):
        (self.folder / name).write_text(self.here(text))

    def log(self, verb="serve"):
        return (self.folder / f"{verb}.log").read_text()

    def stop(self, *verbs):
        for verb in set(verbs or self.background) & set(self.background):
            process = self.background.pop(verb)
            process.terminate()
            assert process.wait(PATIENCE_S) == 0, self.log(verb)

    def start(self, verb, command):
        """It takes the place of an earlier one."""
        self.stop(verb)
        with (self.folder / f"{verb}.log").open("w") as log:
            self.background[verb] = process = subprocess.Popen(
                ["bash", "-c", f"exec {command}"], cwd=self.folder, env=self.env, stdout=log, stderr=log
            )
        sign = "ready to answer" if verb == "serve" else "following slot"
        wait_until(lambda: process.poll() is not None or sign in self.log(verb), command)
        assert process.poll() is None, self.log(verb)

    def run(self, block, stdin="", status=0):
        """What the commands print. Those that do not end by themselves are left running."""
        printed = ""
        for command in commands_in(self.here(block)):
            if command.startswith("ectype serve") or "--follow" in command:
                self.start(command.split()[1], command)
                continue
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command],
                cwd=self.folder,
                env=self.env,
                input=stdin,
                capture_output=True,
                text=True,
            )
            assert done.returncode == status, f"{command}{done.stdout}{done.stderr}"
            printed += done.stdout
        return printed

    def sql(self, block):
        return self.node.run_psql(stdin=block).stdout
