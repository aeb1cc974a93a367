"""Syncs a file for each line of its input. With the argument `fork`, a child process does."""

import os
import sys


def inner(fd):
    os.fsync(fd)


def middle(fd):
    inner(fd)


def outer(fd):
    print(os.getpid(), flush=True)
    if "fork" in sys.argv:
        if os.fork():
            os.wait()
            return
        print(os.getpid(), flush=True)
    print("ready", flush=True)
    while sys.stdin.readline():
        middle(fd)
        print("ready", flush=True)


outer(os.open("data", os.O_WRONLY | os.O_CREAT))
