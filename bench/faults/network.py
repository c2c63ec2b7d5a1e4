"""Hosts in network namespaces of their own, each with one cable to the stores and one to the outside world.

All of it lives inside the run's own namespace, which has no route to anywhere else.
"""

import os
import subprocess
import time
from pathlib import Path

NETWORKS = {"stores": "10.77.1", "outside": "10.77.2"}
STORES, OUTSIDE = (f"{prefix}.1" for prefix in NETWORKS.values())


def isolated(command):
    """`command` with no network, as the first process of a namespace, so that nothing that it starts outlives it."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return ["unshare", *as_root, "--net", "--pid", "--fork", "--kill-child", "--mount-proc", *command]


def is_isolated():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    return os.getpid() == 1 and not routes


def _ip(*commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def lay_bridges():
    _ip("link set lo up")
    for network, prefix in NETWORKS.items():
        _ip(f"link add {network} type bridge", f"addr add {prefix}.1/24 dev {network}", f"link set {network} up")
        # Otherwise a bridge borrows the lowest address among its cables, and loses it when that one is cut.
        _ip(f"link set {network} address 02:00:00:00:0{prefix[-1]}:01")


class Host:
    def __init__(self, number):
        self.number = number
        self._holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        namespace = Path(f"/proc/{self._holder.pid}/ns/net")
        while namespace.readlink() == Path("/proc/self/ns/net").readlink():
            time.sleep(0.002)
        self.enter = ["nsenter", f"--net={namespace}"]
        for network, prefix in NETWORKS.items():
            cable = f"{network}{number}"
            _ip(f"link add {cable} type veth peer name {network}0 netns {self._holder.pid}", f"link set {cable} up")
            _ip(f"addr add {prefix}.{number}/24 dev {network}0", f"link set {network}0 up", inside=self.enter)
        _ip("link set lo up", inside=self.enter)
        self.connect(*NETWORKS)

    def cut(self, *networks):
        """Packets vanish without a word, and the cable still looks plugged in."""
        _ip(*(f"link set {network}{self.number} nomaster" for network in networks))

    def connect(self, *networks):
        _ip(*(f"link set {network}{self.number} master {network}" for network in networks))


def host_number(address):
    return int(str(address).rpartition(".")[2])
