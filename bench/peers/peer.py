"""The Python end of bench/python.ts: a call comes as a line of JSON on stdin, and its answer leaves on stdout."""

import json
import os
import sys
import time

# Work that has been compiled and is ready to be timed, by name.
ready = {}


def passes_per_second(path, seconds=0.3):
    """How often that work runs in a second, as `measureRate` of bench/harness.ts measures it."""
    start, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        ready[path]()
        runs += 1
    return runs / elapsed


def serve(*functions):
    by_name = {function.__name__: function for function in functions}
    # Libraries print too, so the answers keep the real stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(json.dumps(by_name[name](**arguments)), file=answers, flush=True)
