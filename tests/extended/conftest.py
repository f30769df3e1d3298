import urllib.parse

import pytest
from harness import Node, Server, service


@pytest.fixture
def start_node(tmp_path):
    node = Node(tmp_path / "node")

    def start(*flags):
        node.flags = [str(flag) for flag in flags]
        return node.start()

    yield start
    node.stop()


@pytest.fixture(scope="module")
def module_postgres():
    with service("postgres") as url:
        yield Server(urllib.parse.urlsplit(url).port, "postgres", "postgres")
