"""Times a command from outside: its stages, and the peak memory of its processes."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import psutil

STAGE = re.compile(r"\S+ (.+): [\d,]+ tasks? in ([\d.]+) s")
EMPTY_JOB = """
from stylo_spark.engines.pool import fork_pool
fork_pool("stylo_spark.pipelines.run")
import stylo_spark.pipelines.run
from stylo_spark.engines.choice import start_engine
with start_engine(None, "") as engine:
    engine.map("nothing", abs, range(engine.cores))
"""
BIN = Path(sys.executable).parent


@dataclass
class Measured:
    seconds: float = 0
    stages: dict[str, float] = field(default_factory=dict)
    stage_memory: dict[str, float] = field(default_factory=dict)  # GB in the largest process
    memory: dict[str, float] = field(default_factory=dict)  # GB: driver, jvm, worker, and all together
    log: str = ""

    def show(self) -> None:
        for name, seconds in self.stages.items():
            print(f"    {name:<28}{seconds:>8.1f} s{self.stage_memory[name]:>7.2f} GB")
        print(f"    {'start, driver, report':<28}{self.seconds - sum(self.stages.values()):>8.1f} s")
        peaks = ", ".join(f"{role} {size:.2f}" for role, size in self.memory.items())
        print(f"    {'total':<28}{self.seconds:>8.1f} s   peak GB: {peaks}")
        print(*(f"    {line[20:]}" for line in self.log.splitlines() if "Searching" in line), flush=True)


def measure(*command: object) -> Measured:
    found, started, recent = Measured(), time.perf_counter(), [0.0]
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )

    def watch() -> None:
        while process.poll() is None:
            sizes = []
            with suppress(psutil.Error):
                for each in (process, *process.children(recursive=True)):
                    with suppress(psutil.Error):  # it may have just ended
                        sizes.append((_role(each, process), each.memory_info().rss / 1e9))
            for role, size in (*sizes, ("all", sum(size for _, size in sizes))):
                found.memory[role] = max(size, found.memory.get(role, 0))
            recent.extend(size for _, size in sizes)
            time.sleep(0.25)

    threading.Thread(target=watch, daemon=True).start()
    lines = []
    for line in process.stdout:
        lines.append(line)
        if stage := STAGE.match(line):
            found.stages[stage[1]] = found.stages.get(stage[1], 0) + float(stage[2])
            found.stage_memory[stage[1]], recent[:] = max(recent), recent[-1:]
    found.log = "".join(lines)
    if process.wait():
        raise RuntimeError(found.log)
    found.seconds = time.perf_counter() - started
    return found


def _role(process: psutil.Process, first: psutil.Process) -> str:
    if process.name() == "java":
        return "jvm"
    submitted = (
        first.name() == "java" and process.ppid() == first.pid and "daemon" not in str(process.cmdline())
    )
    return "driver" if submitted or process.pid == first.pid else "worker"


def stylo(*arguments: object) -> Measured:
    return measure(sys.executable, "-m", "stylo_spark", *arguments)


@cache
def start_up() -> float:
    """Seconds to start the local engine, run an empty task a core and stop. Also compiles the kernels."""
    with tempfile.TemporaryDirectory() as folder:
        for n in range(12):
            Path(folder, f"{'AB'[n % 2]}_{n}.txt").write_text(
                f"{'the and of it ' * (n + 40)}{'to that ' * n}"
            )
        stylo(
            "run",
            folder,
            "--out",
            f"{folder}/out",
            "--set",
            "leaks.copies=false",
            "--set",
            "leaks.passages=false",
        )
    return measure(sys.executable, "-c", EMPTY_JOB).seconds


def bare_products(rows: int, columns: int, depth: int, seconds: float = 15) -> float:
    """Seconds for a float32 product of that shape on all cores, from a timed sample of its blocks."""
    rng, side = np.random.default_rng(0), 4096
    left, right = rng.random((side, depth), np.float32), rng.random((depth, side), np.float32)
    out, blocks, started = np.empty((side, side), np.float32), 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        np.matmul(left, right, out=out)
        blocks += 1
    return (time.perf_counter() - started) / blocks * rows * columns / side**2
