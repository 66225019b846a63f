"""Runs a format's reader in a process of its own, so that one file can cost only so much time and memory.

A PDF or a DOCX of a few hundred kilobytes can take gigabytes to parse, inside a library that we cannot stop.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from stylo_spark.corpus.failures import explain
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.errors import StyloError
from stylo_spark.settings import Input
from stylo_spark.shortages import lacks_memory

# By the process that owns it: a forked one must not use its parent's pipes.
_readers: dict[int, Any] = {}
_one_at_a_time = threading.Lock()


def read_confined(kind: str, data: bytes, settings: Input) -> Extracted:
    """Calls formats.KIND.read in another process, which is kept for the next file if it survives."""
    with _one_at_a_time:
        reader = _readers.pop(os.getpid(), None)
        if reader is None or reader.poll() is not None:
            reader = _start()
        try:
            pickle.dump((kind, data, settings), reader.stdin)
            reader.stdin.flush()
            answer = pickle.load(reader.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            reader.communicate()
            raise _cause_of(reader.returncode, settings) from None
        if isinstance(answer, StyloError) or (
            isinstance(answer, Unreadable) and answer.reason == "too-large"
        ):
            reader.communicate()  # It may be left holding the memory that it took.
        else:
            _readers[os.getpid()] = reader
    if isinstance(answer, Exception):
        raise answer
    return answer


def _start() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=variables
    )


def _cause_of(status: int, settings: Input) -> Exception:
    if status == -signal.SIGPROF:
        return Unreadable(
            "too-large",
            f"over {settings.max_seconds:g} s to read; save it as plain text, or raise input.max_seconds",
        )
    # A C library that is refused memory aborts or crashes.
    if -status in (signal.SIGABRT, signal.SIGSEGV, signal.SIGTRAP, signal.SIGILL):
        return _too_much_memory(settings)
    return StyloError(f"the process that reads files ended with status {status}")


def _too_much_memory(settings: Input) -> Exception:
    """The file is to blame only if it had all the memory that the setting allows."""
    for limit in (resource.getrlimit(resource.RLIMIT_DATA)[1], resource.getrlimit(resource.RLIMIT_AS)[0]):
        if 0 <= limit < settings.max_memory_mb << 20:
            return StyloError(
                f"out of memory while reading a document: a process may have only {limit >> 20:,} MB. "
                "Allow more, or set input.max_memory_mb lower than that to reject such documents"
            )
    return Unreadable(
        "too-large",
        f"over {settings.max_memory_mb:,} MB of memory to read; "
        "save it as plain text, or raise input.max_memory_mb",
    )


def serve() -> None:
    """Reads documents for the parent process, one request at a time, until its input ends."""
    from lxml.etree import ErrorTypes

    # Whatever a library prints must not reach the pipe.
    answers, requests = os.fdopen(os.dup(1), "wb"), os.fdopen(0, "rb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while requests.peek(1):
        kind, data, settings = pickle.load(requests)
        read = import_module(f"{__package__}.formats.{kind}").read
        with suppress(ValueError):  # The machine's own limit is lower.
            resource.setrlimit(
                resource.RLIMIT_DATA,
                (settings.max_memory_mb << 20, resource.getrlimit(resource.RLIMIT_DATA)[1]),
            )
        # Processor time, which a busy machine does not stretch. The signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, settings.max_seconds)
        try:
            answer = read(data, settings)
        except MemoryError:
            answer = _too_much_memory(settings)
        except Exception as error:
            answer = (
                _too_much_memory(settings)
                if lacks_memory(error) or getattr(error, "code", None) == ErrorTypes.ERR_NO_MEMORY
                else explain(error)
            )
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()
