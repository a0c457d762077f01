"""git, pip, npm and downloads work as before: through the gateway, and when it cannot start."""

import io
import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.network import OWN_PROXY

PIP = "python -m pip --disable-pip-version-check --no-cache-dir --retries 0 install --target got"
PIP += " --index-url https://packages.test/simple tiny"
NPM = "npm install --no-audit --no-fund --no-update-notifier --fetch-retries 0"
NPM += " --registry https://packages.test tiny"
GIGABYTE = 10**9


@pytest.fixture(params=["through the gateway", "without it"])
def work(request, world, session):
    """Return a function that runs a command, which must succeed, and returns its output."""
    is_broken = request.param == "without it"
    if is_broken:
        (world.home / "gateway/token").mkdir()

    def run(line, **env):
        command = session.start(line, **env)
        said = command.output()
        assert command.process.returncode == 0, said
        assert ("the gateway is off" in said) == is_broken
        assert world.has_gateway() != is_broken
        assert world.json("log") == []
        return said

    return run


def needs(session, program):
    if not shutil.which(program, path=session.env["PATH"]):
        pytest.skip(f"no {program}")


def publish(network, address, content):
    path = network.folder / "sites" / address
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def trust_only_the_usual_roots(network, session):
    for name in network.trust:
        del session.env[name]


@pytest.fixture
def repository(world, network, session):
    needs(session, "git")
    (world.project / "README").write_text("hello")
    served = network.folder / "sites/code.test/shop.git"
    world.git("init")
    world.git("add", "README")
    world.git("commit", "-m", "Start")
    world.git("clone", "--bare", ".", served)
    world.git("-C", served, "update-server-info")
    return "https://code.test/shop.git"


@pytest.mark.parametrize("roots", ["GIT_SSL_CAINFO", "git's settings"])
def test_git_clones(world, network, session, repository, work, roots):
    if roots == "git's settings":
        trust_only_the_usual_roots(network, session)
        world.git("config", "--global", "http.sslCAInfo", network.roots)
    work(f"git clone {repository} copy")
    assert (world.project / "copy/README").read_text() == "hello"


def test_git_clones_through_the_users_own_proxy(world, network, repository, work):
    world.git("config", "--global", "http.proxyAuthMethod", "basic")  # the stand-in names none
    work(f"git clone {repository} copy", https_proxy=OWN_PROXY)
    assert (world.project / "copy/README").read_text() == "hello"
    assert set(network.tunnelled()) == {"code.test:443"}


@pytest.fixture
def wheel(network):
    name, packed = "tiny-1.0-py3-none-any.whl", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as files:
        files.writestr("tiny.py", "SIZE = 1")
        about = "tiny-1.0.dist-info"
        files.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        files.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"{about}/RECORD", "")
    publish(network, f"packages.test/{name}", packed.getvalue())
    publish(network, "packages.test/simple/tiny/index.html", f'<a href="/{name}">1</a>'.encode())


@pytest.mark.parametrize("roots", ["REQUESTS_CA_BUNDLE", "PIP_CERT", "pip.conf"])
def test_pip_installs(world, network, session, wheel, work, roots):
    trust_only_the_usual_roots(network, session)
    if roots == "pip.conf":
        (world.user / ".config/pip").mkdir(parents=True)
        (world.user / ".config/pip/pip.conf").write_text(f"[global]\ncert = {network.roots}\n")
    else:
        session.env[roots] = str(network.roots)
    work(PIP)
    assert (world.project / "got/tiny.py").read_text() == "SIZE = 1"


@pytest.fixture
def tarball(world, network, session):
    needs(session, "npm")
    session.env["NPM_CONFIG_GLOBALCONFIG"] = str(world.root / "none")  # it may name other roots
    about, packed = {"name": "tiny", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as files:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(json.dumps(about))
        files.addfile(entry, io.BytesIO(json.dumps(about).encode()))
    publish(network, "packages.test/tiny-1.0.0.tgz", packed.getvalue())
    version = {**about, "dist": {"tarball": "https://packages.test/tiny-1.0.0.tgz"}}
    index = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    publish(network, "packages.test/tiny", json.dumps(index).encode())
    (world.project / "package.json").write_text("{}")
    return about


@pytest.mark.parametrize("roots", ["NODE_EXTRA_CA_CERTS", ".npmrc"])
def test_npm_installs(world, network, session, tarball, work, roots):
    if roots == ".npmrc":
        trust_only_the_usual_roots(network, session)
        (world.user / ".npmrc").write_text(f"cafile={network.roots}\n")
    work(NPM)
    assert json.loads((world.project / "node_modules/tiny/package.json").read_text()) == tarball


def test_wget_downloads(world, network, session, work):
    needs(session, "wget")
    publish(network, "code.test/notes.txt", b"hello")
    (world.user / ".wgetrc").write_text(f"ca_certificate = {network.roots}\n")
    work("wget https://code.test/notes.txt")
    assert (world.project / "notes.txt").read_text() == "hello"


def test_wget_downloads_from_a_paid_host(world, network, session):
    """Built on GnuTLS, it ignores SSL_CERT_FILE."""
    needs(session, "wget")
    (world.user / ".wgetrc").write_text(f"ca_certificate = {network.roots}\n")
    said = session.run("wget -O- https://generativelanguage.googleapis.com/v1/files/a:download")
    assert "answered" in said
    assert "answered" in session.run("wget -O- https://code.test/")


@pytest.mark.parametrize("letter", "abcdef")
def test_https_works_in_zsh_whatever_the_gateways_token_begins_with(world, session, letter):
    """zsh reads `$name:e` and its like as a change to the variable's value."""
    needs(session, "zsh")
    (world.home / "gateway/token").write_text(letter.ljust(32, "0"))
    assert session.run("curl -sS https://code.test/", shell="zsh") == '{"stand_in": "answered"}'


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("host", ["cdn.test", "api.openai.com"], ids=["tunnelled", "decrypted"])
def test_a_gigabyte_arrives_and_the_gateway_keeps_none_of_it(world, session, work, host):
    work(f"curl -sSf https://{host}/zeros/1 -o /dev/null")
    pids = [session.gateway()["pid"]] if world.has_gateway() else []
    before = sum(map(peak_megabytes, pids))
    assert work(f"curl -sSf https://{host}/zeros/{GIGABYTE} | wc -c").split()[-1] == str(GIGABYTE)
    assert sum(map(peak_megabytes, pids)) - before < 30
