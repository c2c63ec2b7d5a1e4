"""Pith, Hermes Agent and nanobot, measured from outside and side by side.

    python -m bench.peers [--only WORKLOAD] [--systems pith,hermes,nanobot]

It needs Linux with `unshare` and `ip`, and libfaketime (`apt install libfaketime`). The peers are installed first,
into the user's cache folder. After that nothing has a network.

A *trial* is one system doing one workload. It runs in namespaces of its own, with only loopback and a throwaway
HOME, between the simulated Telegram and the simulated model of tests/simulators. Every system is told the same things
(the model, its window, who may talk to it) and otherwise keeps its defaults; `systems` lists the exceptions. A trial
fails unless the whole of every reply that the model wrote shows in the chat.

    workloads      what is measured, and how
    conversations  who says what and when; `prose` writes the words
    model          how the simulated model answers, summarises and bills
    clock          how a week passes in minutes, for the system and the provider's cache alike
    processes      whose CPU and memory are counted

Limits. Throughput is the median of three runs, and each other figure one run. The simulators share the machine with
the system, so their CPU is reported too. The model is a script: it never searches the past or opens a shortened
result, so the recall figures show what a gateway guarantees, not how well a real model would answer. Telegram's rate
limits are off, or they would set the throughput.
"""
