"""Starting, weighing and ending the processes that a benchmark needs."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.servers import listens


class Failed(Exception):
    """The run cannot go on, or gave a wrong answer, so that its figures mean nothing."""


def expect(what, found, wanted):
    if found != wanted:
        raise Failed(f"{what} is {found!r}, and should be {wanted!r}")


def say(text):
    print(text, file=sys.stderr, flush=True)


def run_main(main):
    # SIGTERM unwinds as Ctrl-C does, so that servers stop and folders go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    # The tests' helpers report a missing program in pytest's way.
    except (Failed, pytest.skip.Exception, pytest.fail.Exception) as error:
        sys.exit(f"Stopped: {error}")


def program(name):
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin"):
        return found
    raise Failed(f"{name} is not installed. Install it with your package manager, or leave out what needs it.")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="errmgr-bench-") as folder:
        yield Path(folder)


def until(what, check, seconds=600, pause=0.02):
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise Failed(f"Waited {seconds} seconds in vain for {what}")
        time.sleep(pause)


def finish(command, **options):
    """Runs a command to its end, and returns what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    if done.returncode:
        raise Failed(f"{' '.join(map(str, command))[:200]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def running(command, folder, port=None, **options):
    """Yields the process's id, once it listens on the port if it has one."""
    log = folder / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **options)
    try:
        until(command[0], lambda: process.poll() is not None or not port or listens(port), 60)
        if process.poll() is not None:
            raise Failed(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
        yield process.pid
    finally:
        end(process)


def family(pid):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def end(process):
    """Asks first, and then kills whatever is left of the process and its children."""
    if process.poll() is not None:
        return
    members = family(process.pid)
    process.terminate()
    try:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
    finally:
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def megabytes(pids):
    """The PSS of these processes and their children, which counts a shared page once. Off Linux it is their RSS."""
    total = 0
    for member in (member for pid in pids for member in family(pid)):
        with suppress(psutil.NoSuchProcess):
            try:
                total += member.memory_full_info().pss
            except (AttributeError, psutil.AccessDenied):
                total += member.memory_info().rss
    return total / 1e6


@contextmanager
def weighing(pids):
    """Yields a list that gains a reading of `megabytes` every second, and a last one at the end."""
    readings, done = [], threading.Event()

    def watch():
        while not done.wait(1):
            readings.append(megabytes(pids))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()
    readings.append(megabytes(pids))


def machine():
    memory = psutil.virtual_memory().total / 2**30
    version = sys.version.split()[0]
    return f"{os.cpu_count()} cores, {memory:.0f} GB, Python {version}, load {os.getloadavg()[0]:.1f} at the start"
