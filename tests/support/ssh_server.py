"""A real OpenSSH server on the loopback address, as a target for --on.

Its one user is not root. The login sees neither the checkout nor the test's own folder, so it has only what was sent.
"""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.places import ROOT, script_output
from support.waiting import is_running, wait_until


class Server:
    target = "ssh:board"

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.store = self.home / ".cache/opscope/target"
        # File systems that only the login sees: one of 1 MB, one of 200 MB, and one from which no program may run.
        self.tiny, self.small, self.noexec = folder / "tiny", folder / "small", folder / "noexec"
        # With these variables, a plain `ssh` reads this server's configuration as the user's own.
        self.env = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        self.pid = None

    def run(self, command):
        return subprocess.run([self.folder / "bin/ssh", "board", command], check=True, capture_output=True, text=True)

    def processes(self):
        """The command line of each process in the server's namespace, by its id. The listener is left out."""
        found = {}
        namespace = os.readlink(f"/proc/{self.pid}/ns/mnt")
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/mnt") == namespace and is_running(process.name):
                    found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
        del found[self.pid]
        return found

    def process_named(self, part):
        """Waits for a process whose command line has this part, and returns its id."""
        return wait_until(lambda: max((pid for pid, line in self.processes().items() if part in line), default=None))

    def bundles(self):
        """The names of the files in each bundle that is kept, by the bundle's folder."""
        folders = (self.store / "bundles").iterdir()
        return {folder: {path.name for path in folder.rglob("*") if path.is_file()} for folder in folders}


def write_configuration(folder, port, closed_port):
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "passwd").write_text(f"pi:x:1000:1000::{folder / 'home'}:/bin/bash\n")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder / 'host'}\nAuthorizedKeysFile {folder / 'user.pub'}\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    )
    (folder / "ssh_config").write_text(
        f"Host off\n  Port {closed_port}\n"
        "Host new\n  UserKnownHostsFile /dev/null\n"
        f"Host stranger\n  IdentityFile {folder / 'stranger'}\n"
        f"Host board new\n  IdentityFile {folder / 'user'}\n"
        f"Host *\n  HostName 127.0.0.1\n  Port {port}\n  User pi\n  UserKnownHostsFile {folder / 'known_hosts'}\n"
        "  GlobalKnownHostsFile /dev/null\n  IdentitiesOnly yes\n  IdentityAgent none\n  BatchMode yes\n"
    )
    client = shlex.join([shutil.which("ssh", path=os.defpath), "-F", str(folder / "ssh_config")])
    (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    (folder / "bin/ssh").chmod(0o755)
    # Many logins print something. This one does not even end its line.
    (folder / "home/.bashrc").write_text("printf 'Welcome!'; echo 'No mail.' >&2\n")


@contextlib.contextmanager
def serve(hidden=(), hide_checkout=True):
    """Starts a server, and ends it afterwards. The folders in `hidden` are empty for its login."""
    unpacked = Path(script_output("scripts/sshd.sh"))
    with tempfile.TemporaryDirectory(prefix="opscope-sshd-") as name, socket.socket() as closed:
        server = Server(Path(name))
        for folder in (server.home, server.tiny, server.small, server.noexec, server.folder / "bin"):
            folder.mkdir()
        closed.bind(("127.0.0.1", 0))  # Nothing listens on it, and no other program can.
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        write_configuration(server.folder, port, closed.getsockname()[1])

        shutil.copytree(unpacked / "usr", server.folder / "usr", ignore=shutil.ignore_patterns("share"))
        sshd = [server.folder / "usr/sbin/sshd", "-D", "-e", "-f", server.folder / "sshd_config"]
        for helper in ("session", "auth"):  # From OpenSSH 9.8 on, the server is several programs.
            if (program := server.folder / f"usr/lib/openssh/sshd-{helper}").exists():
                sshd += ["-o", f"Sshd{helper.title()}Path={program}"]
        empty = {server.tiny: "size=1m", server.small: "size=200m", server.noexec: "noexec"}
        empty |= dict.fromkeys([*hidden, *([ROOT] if hide_checkout else [])], "size=1m")
        steps = [
            ["mount", "--bind", server.folder / "passwd", "/etc/passwd"],
            *(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder] for folder, options in empty.items()),
            ["exec", "unshare", "--map-user=1000", "--map-group=1000", "setpriv", "--pdeathsig", "KILL", *sshd],
        ]
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        log = server.folder / "log"
        with (
            log.open("w") as errors,
            subprocess.Popen(["unshare", "-rm", "sh", "-c", script], stderr=errors) as process,
        ):
            try:
                wait_until(lambda: process.poll() is not None or "listening" in log.read_text())
                assert process.poll() is None, log.read_text()
                server.pid = process.pid
                yield server
            finally:
                process.kill()
