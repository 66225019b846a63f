"""Hosts made of Linux namespaces: each has its own address, name and disk. Nothing outside can reach them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from deploy.servers import Host

SWITCH = "10.77.0.1"  # this process's own address
_BRIDGE, _ISOLATED = "switch", "STYLO_SPARK_ISOLATED"
_UNSHARE = ("unshare", "--net", "--mount", "--uts")


def obstacle() -> str | None:
    """Says why hosts cannot be made here, if they cannot."""
    if missing := [name for name in ("ip", "unshare", "nsenter", "mount") if not shutil.which(name)]:
        return f"it needs Linux's {', '.join(missing)}"
    steps = "ip link add type bridge && ip link add type veth && mount -t tmpfs none /tmp"
    trial = subprocess.run([*_UNSHARE, "sh", "-c", steps], capture_output=True, text=True)
    return f"this user may not make namespaces ({trial.stderr.strip()})" if trial.returncode else None


def isolate() -> None:
    """Starts this program again in a network of its own, so that the machine's is never touched."""
    if os.environ.get(_ISOLATED) != str(os.getpid()):
        os.execvpe(
            _UNSHARE[0],
            [*_UNSHARE, sys.executable, *sys.orig_argv[1:]],
            os.environ | {_ISOLATED: str(os.getpid())},
        )
    _ip((), "link set lo up", f"link add {_BRIDGE} type bridge", f"address add {SWITCH}/24 dev {_BRIDGE}")
    _ip((), f"link set {_BRIDGE} up")


def name_hosts(names: Sequence[str], folder: Path) -> None:
    """Lets the hosts look each other up, by a hosts file that only they see."""
    lines = [f"{_address(number)} {name}\n" for number, name in enumerate(names)]
    (file := folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *lines]))
    subprocess.run(["mount", "--bind", file, "/etc/hosts"], check=True)


@contextmanager
def host(name: str, number: int, private: Sequence[Path]) -> Iterator[Host]:
    """Yields a host on the switch. It has an empty disk of its own at each `private` folder."""
    # The shell holds the namespaces until its input closes, even if this process is killed.
    script = 'hostname "$0" && for folder; do mount -t tmpfs none "$folder" || exit; done && echo && read _'
    command = [*_UNSHARE, "sh", "-c", script, name, *map(str, private)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not holder.stdout.readline():
            raise RuntimeError(f"the host {name} did not start")
        enter = ["nsenter", f"--target={holder.pid}", *_UNSHARE[1:]]
        _ip((), f"link add {name} type veth peer name eth0 netns {holder.pid}")
        _ip((), f"link set {name} master {_BRIDGE} up")
        _ip(enter, "link set lo up", f"address add {_address(number)}/24 dev eth0", "link set eth0 up")
        yield Host(_address(number), enter)


def cut_off(name: str) -> None:
    """Takes a host off the switch. Its processes go on, and its packets vanish without a reply."""
    _ip((), f"link set {name} nomaster")


def _address(number: int) -> str:
    return f"{SWITCH.rpartition('.')[0]}.{10 + number}"


def _ip(enter: Sequence[str], *commands: str) -> None:
    subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)
