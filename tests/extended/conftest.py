import pytest
from harness import Node


@pytest.fixture
def start_node(tmp_path):
    node = Node(tmp_path / "node")

    def start(*flags):
        node.flags = [str(flag) for flag in flags]
        return node.start()

    yield start
    node.stop()
