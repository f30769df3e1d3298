"""A network of namespaces that a test makes for itself. Nothing in it touches the machine's own network,
and all of it goes when the test's processes end."""

import contextlib
import ctypes
import os
import subprocess

import pytest
from harness import run

CLONE_NEWNET = 0x40000000
SUBNET = "10.77.0"
HUB = f"{SUBNET}.1"

libc = ctypes.CDLL(None, use_errno=True)


class Namespace:
    """One host, with a link to the hub's bridge."""

    def __init__(self, number, holder):
        self.host = f"{SUBNET}.{number}"
        self.launcher = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        link = f"to{number}"
        run("ip", "link", "add", "name", link, "type", "veth", "peer", "name", "eth0", "netns", holder.pid)
        run("ip", "link", "set", "dev", link, "master", "hub", "up")
        commands = f"link set dev lo up\naddress add {self.host}/24 dev eth0\nlink set dev eth0 up\n"
        run(*self.launcher, "ip", "-batch", "-", stdin=commands)

    def cut_off(self, spared_ports=None):
        """Drops packets both ways, except between the hub and these ports; or with None, all of the hub's."""
        ports = spared_ports and "{ " + ", ".join(map(str, spared_ports)) + " }"
        inward, outward = (f"tcp {end} {ports}" if ports else "" for end in ("dport", "sport"))
        rules = f"""
            table ip cut {{
                chain inward {{
                    type filter hook prerouting priority 0; policy drop;
                    ip saddr {HUB} {inward} accept
                }}
                chain outward {{
                    type filter hook postrouting priority 0; policy drop;
                    ip daddr {HUB} {outward} accept
                }}
            }}"""
        run(*self.launcher, "nft", "-f", "-", stdin=rules)

    def reconnect(self):
        run(*self.launcher, "nft", "flush", "ruleset")


@contextlib.contextmanager
def private_network(host_count):
    """Moves this thread, and so all that it starts, into a new namespace, the hub. Yields the other hosts."""
    trial = "ip link add name hub type bridge && ip link add name a type veth && nft add table ip trial"
    if (tried := run("unshare", "--net", "sh", "-c", trial, check=False)).returncode != 0:
        pytest.skip(f"cannot make network namespaces with nftables here: {tried.stderr.strip()}")

    def call(result):
        assert result == 0, os.strerror(ctypes.get_errno())

    with contextlib.ExitStack() as undo:
        home = undo.enter_context(open("/proc/thread-self/ns/net", "rb"))
        call(libc.unshare(CLONE_NEWNET))
        undo.callback(lambda: call(libc.setns(home.fileno(), CLONE_NEWNET)))
        # A bridge otherwise takes the lowest address among its links, and changes it as they come.
        bridge = "link add name hub address 02:00:00:00:00:01 type bridge"
        commands = f"link set dev lo up\n{bridge}\naddress add {HUB}/24 dev hub\nlink set dev hub up\n"
        run("ip", "-batch", "-", stdin=commands)
        hosts = []
        for number in range(2, 2 + host_count):
            # It holds the namespace until its input closes.
            words, pipe = ["unshare", "--net", "sh", "-c", "echo; exec cat"], subprocess.PIPE
            holder = undo.enter_context(subprocess.Popen(words, stdin=pipe, stdout=pipe))
            assert holder.stdout.readline()
            hosts.append(Namespace(number, holder))
        yield hosts
