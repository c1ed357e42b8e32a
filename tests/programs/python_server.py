"""Serves requests that spend their time in known Python functions, and prints what its own timer says of each.

It needs no package, so that any CPython can run it. Usage: python_server.py LIBOPSCOPE SECONDS [THREADS]
"""

import ctypes
import json
import sys
import threading
import time

library = ctypes.PyDLL(sys.argv[1])
spent = {"dedupe": 0, "größe": 0, "nap": 0}


def dedupe():
    total = 0
    for i in range(120_000):  # the line of dedupe
        total += i * i % 7
    return total


def größe():
    return sum(range(150_000))  # the line of größe


def nap():
    time.sleep(0.002)


def timed(function):
    start = time.perf_counter_ns()
    function()
    spent[function.__name__] += time.perf_counter_ns() - start


def serve():
    """dedupe is between runs, and the others are inside them. The first run is the warm-up."""
    library.opscope_run_begin(), library.opscope_run_end()
    end = time.monotonic() + float(sys.argv[2])
    while True:
        library.opscope_run_begin()
        timed(größe), timed(nap)
        library.opscope_run_end()
        if time.monotonic() > end:
            return
        timed(dedupe)


threads = [threading.Thread(target=serve) for _ in range(int(sys.argv[3]) if sys.argv[3:] else 1)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(json.dumps(spent))
