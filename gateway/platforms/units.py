"""Text in UTF-16 units: what Telegram counts, and never less than Discord does."""


class Units:
    """A text that is indexed in UTF-16 units. A slice leaves out a character that it would cut in two."""

    def __init__(self, text: str) -> None:
        self._bytes = text.encode("utf-16-le", "surrogatepass")

    def __len__(self) -> int:
        return len(self._bytes) // 2

    def between(self, start: int, end: int) -> str:
        return self._bytes[2 * start : 2 * end].decode("utf-16-le", "ignore")


def width(text: str) -> int:
    return len(Units(text))
