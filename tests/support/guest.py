"""Boots an AArch64 Linux under qemu, as a stand-in for a board or a phone.

    with guest.boot(pages="16k", files={"/opt/model.onnx": "model.onnx"}) as board:
        subprocess.run(["ssh", board.ssh, "uname -m"], env=os.environ | board.env)
        subprocess.run(["adb", "-s", board.serial, "shell", "uname -m"], env=os.environ | board.env)
        board.run("uname -m").stdout

| Way in                          | User | Its root folder                   |
| ssh, to `ssh`                   | user | a static busybox and no C library |
| adb, to `serial`                | user | the same                          |
| ssh, to `ssh_with_libc`         | user | Debian's C and C++ libraries      |
| `run`, or ssh to `ssh_as_root`  | root | the same                          |

Both roots share /proc, /sys, /dev, /tmp, /opt, /home and /data, and whatever is mounted under those later. The user
owns /home/user and /data/local/tmp. All files are in memory.

adbd asks for no authentication. So qemu runs in a network namespace that has only a loopback interface, and the guest
cannot connect out. Only the `ssh` and `adb` that `env` puts on PATH enter that namespace.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.places import CACHE, script_output
from support.waiting import TIMEOUT_SECONDS, wait_until

# `make aarch64` unpacks the AArch64 wheel here.
KIT = CACHE / "targets" / "aarch64" / "opscope"
# By default, the guest with pages of 16K also has the newest instructions, such as those of i8mm and SVE2.
DEFAULT_CPU = {"4k": "cortex-a76", "16k": "max,pauth-impdef=on"}
# These ports are in the guest's own namespace, so several guests can run at once.
SSH_PORT, ADB_PORT, ADB_SERVER_PORT = 2222, 15555, 15037
ENDS_WITH_TESTS = ["setpriv", "--pdeathsig", "KILL"]


class Guest:
    ssh = "guest"
    ssh_with_libc = "guest-debian"
    ssh_as_root = "guest-root"
    serial = f"127.0.0.1:{ADB_PORT}"

    def __init__(self, folder, qemu):
        self.folder = folder
        self.qemu = qemu
        # The variables to add to an environment, so that plain `ssh` and `adb` reach this guest.
        self.env = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}

    def run(self, command, *, check=True, input=None, text=True):
        """Runs a shell command as root, and returns the finished process with its output."""
        ssh = [self.folder / "bin" / "ssh", "-T", self.ssh_as_root, command]
        nothing = "" if text else b""
        done = subprocess.run(ssh, input=input or nothing, capture_output=True, text=text, timeout=TIMEOUT_SECONDS)
        assert not check or done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def power_off(self):
        self.qemu.kill()
        self.qemu.wait()


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **{"stdin": subprocess.DEVNULL, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def write_initramfs(folder, parts, pages, files):
    """Joins the cached archive and one of this guest's own files. The kernel unpacks one after the other."""
    root = folder / "root"
    own = {"/init": Path(__file__).with_name("guest_init.sh"), "/root/.ssh/authorized_keys": folder / "key.pub"}
    own |= {f"/modules/{module.name}": module for module in (parts / pages).glob("*.ko")}
    for name, source in (own | files).items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            path.write_bytes(source)
        elif Path(source).is_dir():
            shutil.copytree(source, path, dirs_exist_ok=True)
        else:
            shutil.copy(source, path)
    shutil.copy(parts / "root.cpio", folder / "initramfs")
    pack = "chmod -R go=rX . && find . | cpio --quiet -o -H newc -R 0:0 >>../initramfs"
    subprocess.run(pack, shell=True, cwd=root, check=True)
    shutil.rmtree(root)


def write_device_tree(path, qemu, capacities):
    subprocess.run([*qemu, "-machine", f"dumpdtb={path}"], check=True, capture_output=True)
    for core, capacity in enumerate(capacities):
        subprocess.run(
            ["fdtput", "-t", "u", path, f"/cpus/cpu@{core}", "capacity-dmips-mhz", str(capacity)], check=True
        )


def write_clients(folder, parts, enter):
    """Writes the programs `ssh` and `adb`, which run the real ones in the guest's namespace."""
    users = {Guest.ssh: "bare", Guest.ssh_with_libc: "user", Guest.ssh_as_root: "root"}
    (folder / "ssh_config").write_text(
        "".join(f"Host {host}\n  User {user}\n" for host, user in users.items())
        + f"Host {' '.join(users)}\n  HostName 127.0.0.1\n  Port {SSH_PORT}\n  IdentityFile {folder / 'key'}\n"
        + "Host *\n  IdentitiesOnly yes\n  IdentityAgent none\n  BatchMode yes\n  LogLevel ERROR\n"
        + "  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null\n  KexAlgorithms curve25519-sha256\n"
    )
    libraries = [*parts.glob("adb/usr/lib/*-linux-gnu/android"), *parts.glob("adb/**/lib/*-linux-gnu")]
    adb_variables = [
        *("-u", "ADB_SERVER_SOCKET", "-u", "ANDROID_ADB_SERVER_ADDRESS", "-u", "ADB_VENDOR_KEYS"),
        *(f"{name}={folder / 'home'}" for name in ("HOME", "TMPDIR")),
        *(f"ANDROID_ADB_SERVER_PORT={ADB_SERVER_PORT}", "ADB_MDNS=0", "ADB_EMU=0", "ADB_USB=0"),
        f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}",
    ]
    clients = {
        "ssh": [shutil.which("ssh", path=os.defpath), "-F", folder / "ssh_config"],
        "adb": [shutil.which("env"), *adb_variables, parts / "adb/usr/bin/adb"],
    }
    (folder / "bin").mkdir()
    (folder / "home").mkdir()
    for name, command in clients.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*enter, *command]))} "$@"\n')
        (folder / "bin" / name).chmod(0o755)


@contextlib.contextmanager
def adb_connection(folder):
    adb = folder / "bin" / "adb"

    def run(*words):
        return subprocess.run([adb, *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS)

    # A client would start a server in the background by itself, which nothing could then be sure to end.
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(*ENDS_WITH_TESTS, adb, "server", "nodaemon", **quiet) as server:
        sockets = Path(f"/proc/{server.pid}/net/tcp")
        wait_until(lambda: server.poll() is not None or f":{ADB_SERVER_PORT:04X} " in sockets.read_text())
        assert server.poll() is None, "adb's server did not start"
        try:
            wait_until(lambda: run("connect", Guest.serial) and run("-s", Guest.serial, "get-state").returncode == 0)
            yield
        finally:
            run("kill-server")


@contextlib.contextmanager
def boot(*, pages="4k", cpu=None, cores=2, capacities=(), icount=False, timer_hertz=None, memory_mb=1024, files=None):
    """Boots a guest, and ends it afterwards.

    `pages` is "4k" or "16k", and `cpu` is one of qemu's models. `capacities` gives each core's capacity-dmips-mhz, and
    with that the number of cores. With `icount`, each instruction takes one nanosecond of the guest's time, and the
    counter of instructions works. `files` maps paths in the guest to bytes, or to files or folders here.
    """
    parts = Path(script_output("scripts/guest.sh"))
    cpu = (cpu or DEFAULT_CPU[pages]) + (f",cntfrq={timer_hertz}" if timer_hertz else "")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="opscope-guest-")))
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
        write_initramfs(folder, parts, pages, files or {})

        # This process holds the namespace, so that the clients fail in their own words after power_off().
        hold = ["unshare", "--map-root-user", "--net", "sh", "-c", "PATH=$PATH:/sbin ip link set lo up && echo && cat"]
        holder = stack.enter_context(started(*hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout.readline(), "a network namespace could not be made"
        enter = [shutil.which("nsenter"), "--target", str(holder.pid), "--user", "--net", "--preserve-credentials"]
        write_clients(folder, parts, enter)

        qemu = ["qemu-system-aarch64", "-M", "virt", "-cpu", cpu, "-smp", str(len(capacities) or cores)]
        qemu += ["-m", str(memory_mb), "-nodefaults", "-display", "none", *(["-icount", "shift=0"] if icount else [])]
        if capacities:
            write_device_tree(folder / "tree", qemu, capacities)
            qemu += ["-dtb", folder / "tree"]
        forwards = f"hostfwd=tcp:127.0.0.1:{SSH_PORT}-:22,hostfwd=tcp:127.0.0.1:{ADB_PORT}-:5555"
        qemu += ["-device", "virtio-net-device,netdev=net", "-netdev", f"user,id=net,restrict=on,{forwards}"]
        qemu += ["-kernel", parts / pages / "vmlinuz", "-initrd", folder / "initramfs", "-no-reboot"]
        qemu += ["-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests", "-serial", f"file:{folder / 'console'}"]
        (folder / "console").touch()
        guest = Guest(folder, stack.enter_context(started(*enter, *ENDS_WITH_TESTS, *qemu)))
        wait_until(lambda: guest.qemu.poll() is not None or "The guest is ready." in guest.console())
        assert guest.qemu.poll() is None, f"the guest did not boot:\n{guest.console()}"
        stack.enter_context(adb_connection(folder))
        yield guest
