"""Loaded by a measured system's Python as it starts, to do what none of its settings can."""

import os

if address := os.environ.get("BENCH_TELEGRAM_URL"):  # nanobot has no setting for the Bot API's address.
    from telegram.ext import Application, ApplicationBuilder

    Application.builder = staticmethod(lambda: ApplicationBuilder().base_url(address))

if "FAKETIME_TIMESTAMP_FILE" in os.environ:
    import subprocess
    import threading
    import time

    # libfaketime 0.9.10 makes time.sleep fail with EINVAL when it leaves the monotonic clock alone.
    time.sleep = lambda seconds: threading.Event().wait(seconds) and None

    # Pith starts Postgres and Redis with a bare environment, which would leave them on the real clock.
    clock = [f"{name}={value}" for name, value in os.environ.items() if name == "LD_PRELOAD" or "FAKE" in name]
    clock = [setting for setting in clock if not setting.startswith("FAKETIME_SHARED=")]  # Only root may open it.
    start = subprocess.Popen.__init__

    def start_on_the_clock(self, args, *others, **options):
        for place, word in enumerate(args):
            if str(word).endswith(("bin/postgres", "bin/redis-server", "bin/valkey-server")):
                args = [*args[:place], "env", *clock, *args[place:]]
                break
        start(self, args, *others, **options)

    subprocess.Popen.__init__ = start_on_the_clock
