"""The fixtures of e2e and extended. Every node is stopped when its scope ends, and fails the test
unless it stops cleanly."""

import urllib.parse

import pytest

pytest.register_assert_rewrite("bank", "cloning", "cluster", "debezium", "harness", "pgwire")

from debezium import Debezium, MariaDB  # noqa: E402
from harness import Server, new_database, node_starter, service  # noqa: E402


@pytest.fixture
def start_node(tmp_path_factory):
    """start_node(*flags) gives a running node with a data folder of its own."""
    with node_starter(tmp_path_factory) as start:
        yield start


@pytest.fixture
def node(start_node):
    return start_node()


@pytest.fixture(scope="module")
def module_node(tmp_path_factory):
    """One node for all the tests of a file."""
    with node_starter(tmp_path_factory) as start:
        yield start()


@pytest.fixture(scope="session")
def postgres_service():
    with service("postgres") as url:
        yield Server(urllib.parse.urlsplit(url).port, "postgres", "postgres")


@pytest.fixture(scope="session")
def kafka():
    """The broker's HOST:PORT. Tests share it, so each names topics of its own."""
    with service("kafka") as address:
        yield address


@pytest.fixture(scope="session")
def etcd():
    """Its URL. Tests share it, so each names a cluster of its own."""
    with service("etcd") as url:
        yield url


@pytest.fixture
def postgres(postgres_service):
    """An empty PostgreSQL database."""
    return new_database(postgres_service)


@pytest.fixture(scope="module")
def module_postgres(postgres_service):
    """One PostgreSQL database for all the tests of a file."""
    return new_database(postgres_service)


@pytest.fixture(scope="session")
def debezium_service(tmp_path_factory):
    services = Debezium(tmp_path_factory.mktemp("debezium"))
    try:
        yield services.up()
    finally:
        services.control("down", "debezium")


@pytest.fixture
def debezium(debezium_service):
    """Kafka Connect and a broker of its own. The connectors that a test adds end with it."""
    yield debezium_service
    debezium_service.reset()


@pytest.fixture(scope="session")
def mariadb_service():
    with service("mariadb") as url:
        yield MariaDB(urllib.parse.urlsplit(url).port)


@pytest.fixture
def mariadb(mariadb_service):
    """An empty MariaDB database."""
    return new_database(mariadb_service)
