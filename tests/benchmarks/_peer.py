"""Prints one peer's best runs a second. It runs in the peers' environment, on their own scripts."""

import sys
from functools import partial
from importlib import import_module

PEERS = {"dbos": "DBOSPeer", "langgraph": "LangGraphPeer"}
PROCESSES_AND_THREADS = [(2, 1), (2, 4)]

if __name__ == "__main__":
    name = sys.argv[1]
    harness = import_module("harness")
    peer = getattr(import_module(f"{name}_refund"), PEERS[name])
    with harness.migrated_database(peer) as url:
        rates = [
            harness.summed_rate(partial(harness.throughput_worker, peer, url, threads), processes)
            for processes, threads in PROCESSES_AND_THREADS
        ]
    print(max(rates))
