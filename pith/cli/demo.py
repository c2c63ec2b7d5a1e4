"""`pith demo`."""


def demo() -> None:
    """Watch a group chat swell overnight and be compacted, on the real workers, with no key or network."""
    from pith.demo.play import play

    play()
