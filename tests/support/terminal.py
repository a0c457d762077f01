"""A program in a pseudo-terminal, for the bytes that it really writes."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time


def _take_control():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, command, env, cwd=None, size=(100, 30), controlling=False):
        """Only a `controlling` terminal sends SIGHUP when it closes."""
        self.fd, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            command,
            stdin=inner,
            stdout=inner,
            stderr=inner,
            env={"TERM": "xterm-256color", **env},
            cwd=cwd,
            start_new_session=True,
            preexec_fn=_take_control if controlling else None,
        )
        os.close(inner)
        self.output, self._mark = b"", 0

    def read(self, seconds):
        if not select.select([self.fd], [], [], seconds)[0]:
            return False
        try:
            data = os.read(self.fd, 1 << 16)
        except OSError:  # the program has ended
            return False
        self.output += data
        return bool(data)

    def expect(self, text, seconds=60):
        """Wait for text that was written after the last thing expected or typed."""
        deadline = time.monotonic() + seconds
        while (at := self.output.find(text.encode(), self._mark)) < 0:
            assert time.monotonic() < deadline, self.output[-3000:]
            has_ended = self.process.poll() is not None
            assert self.read(0.1) or not has_ended, self.output[-3000:]
        self._mark = at + 1

    def settle(self, seconds=0.05):
        while self.read(seconds):
            pass

    def type(self, keys):
        self._mark = len(self.output)
        os.write(self.fd, keys.encode())

    def finish(self, seconds=60):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, self.output[-3000:]
            self.read(0.05)
        self.settle()
        return self.process.returncode

    def hang_up(self):
        os.close(self.fd)
        self.fd = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        if self.fd is not None:
            self.hang_up()
