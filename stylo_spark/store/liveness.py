"""Whether the process that signed the manifest is still at work."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from stylo_spark.errors import StyloError
from stylo_spark.store import files

HEARTBEAT = "heartbeat"
BEAT_SECONDS = 60
# A run that has been silent for this long is taken for dead.
SILENCE_SECONDS = 3600
# A prune renews its claim on the cache before each batch; a claim this old has lapsed.
CLAIM_SECONDS = 300


class Process(BaseModel):
    # Names the set of processes within which `pid` means something. None where Linux cannot tell us.
    machine: str | None
    pid: int
    since: float

    @classmethod
    def this(cls) -> "Process":
        """Describes the current process, as of now."""
        return cls(machine=_machine(), pid=os.getpid(), since=time.time())

    def has_ended(self) -> bool:
        """Tells whether the process has certainly ended, which cannot be known of one elsewhere."""
        if self.machine is None or self.machine != _machine():
            return False
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
        return False

    def holds_claim(self) -> bool:
        """Tells whether the process may be alive, and its claim has not expired."""
        return not self.has_ended() and time.time() < self.since + CLAIM_SECONDS


def _machine() -> str | None:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return None


@contextmanager
def heartbeat(url: str) -> Iterator[None]:
    """Rewrites a file every minute, for a prune on another machine to see."""
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(BEAT_SECONDS):
            with suppress(StyloError, OSError):
                files.write(url, f"{time.time():.0f}\n".encode())

    thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
