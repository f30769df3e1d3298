"""Once installed, ectype runs outside the checkout, and not as root."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import harness
import pytest
from harness import ROOT, Node, run, wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it installs a package, and changes user")


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


def launcher_for(user):
    return "setpriv", f"--reuid={user}", f"--regid={pwd.getpwnam(user).pw_gid}", "--clear-groups"


def do_the_main_job(program, user, folder, monkeypatch, *flags):
    monkeypatch.setattr(harness, "BINARY", program)
    monkeypatch.chdir(folder)
    node = Node(folder, *flags)
    node.launcher = launcher_for(user)
    try:
        node.start().execute("CREATE TABLE t (id int PRIMARY KEY) WITH (topic = 't', format = 'json')")
        run(*node.launcher, program, "feed", "t", "--data", node.data, stdin='{"id": 7}')
        wait_until(lambda: node.psql("TABLE t") == "7")
        assert "<title>ectype" in node.http("/")[1]
        assert node.data.owner() == user
    finally:
        node.stop()


def test_the_package(folder, monkeypatch):
    if shutil.which("ectype") or Path("/etc/ectype").exists() or Path("/var/lib/ectype").exists():
        pytest.skip("this machine has an ectype of its own")
    package = run(ROOT / "scripts/package").stdout.splitlines()[-1]
    assert "librdkafka1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg", "--path-include=*", "--install", package)
    try:
        assert "--config /etc/ectype/ectype.yml" in Path("/lib/systemd/system/ectype.service").read_text()
        checked = run("systemd-analyze", "verify", "/lib/systemd/system/ectype.service")
        assert "ectype" not in checked.stdout + checked.stderr
        run("ectype", "user", "add", "ann", "--users", "/etc/ectype/users", stdin="hers")
        assert Path("/etc/ectype/users").group() == Path("/var/lib/ectype").owner() == "ectype"
        do_the_main_job(
            "/usr/bin/ectype", "ectype", folder, monkeypatch, "--config", "/etc/ectype/ectype.yml"
        )

        page = run("/usr/bin/man", "--warnings", "--local-file", "/usr/share/man/man1/ectype.1.gz")
        assert "--tls-cert FILE" in page.stdout and not page.stderr
        for typed, expected in ("sta", "status"), ("serve --tls-k", "--tls-key"), ("user rev", "revoke"):
            script = f"""source /usr/share/bash-completion/completions/ectype
                COMP_WORDS=(ectype {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                _ectype ectype "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}" """
            assert run("bash", "-c", script).stdout == f"{expected}\n"
    finally:
        run("dpkg", "--purge", "ectype")
        Path("/var/lib/ectype").rmdir()
        run("userdel", "ectype")
    assert not Path("/etc/ectype").exists()


def test_a_clone(folder, monkeypatch):
    run("git", "clone", "--quiet", "--bare", "--no-hardlinks", ROOT, folder / "origin")
    run("chown", "-R", "nobody", folder / "origin")
    script = f"""cd {folder} && git clone --quiet file://{folder}/origin clone && clone/scripts/build &&
        cmake --install clone/build/release --prefix prefix && rm -rf clone"""
    run(*launcher_for("nobody"), "env", "-i", "PATH=/usr/bin:/bin", f"HOME={folder}", "bash", "-c", script)
    do_the_main_job(folder / "prefix/bin/ectype", "nobody", folder, monkeypatch)
