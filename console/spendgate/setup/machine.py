"""Facts about this machine that bear on the gate."""

import os
import re
import stat
import subprocess

from spendgate_hook.home import Home
from spendgate_hook.store.gateway_files import GatewayFiles

_REMOTE = (
    r"nfs.*|cifs|smb.*|afpfs|webdav|ceph|lustre|9p|drvfs|virtiofs|vboxsf|prl_fs|fakeowner"
    r"|fuse\.(sshfs|rclone|grpcfuse|osxfs|vmhgfs-fuse|glusterfs)"
)


def _output(*command: str) -> str:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=15,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def claude_version() -> tuple[int, ...] | None:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", _output("claude", "--version"))
    return tuple(map(int, found.groups())) if found else None


def remote_mount(path: str) -> str | None:
    """Return the type of a path's file system, if another kernel may be writing to it too."""
    mounts = re.findall(r" on (/.*?) (?:type |\()([\w.-]+)", _output("mount"))
    real = os.path.realpath(path)
    holding = [
        (len(point), at, kind)
        for at, (point, kind) in enumerate(mounts)
        if f"{real}/".startswith(f"{point.rstrip('/')}/")
    ]
    kind = str(max(holding)[2]) if holding else ""
    return kind if re.fullmatch(_REMOTE, kind) else None


def loose_files(home: Home) -> list[tuple[str, int]]:
    paths = (
        home.path,
        home.policy,
        home.compiled_policy,
        home.ledger,
        home.spool,
        home.run,
        GatewayFiles(home).folder,
    )
    modes = [(path, stat.S_IMODE(os.stat(path).st_mode)) for path in paths if os.path.exists(path)]
    return [(path, mode) for path, mode in modes if mode & 0o077]
