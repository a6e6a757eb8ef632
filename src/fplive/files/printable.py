"""Users' text, made fit to show."""


def printable(text: str) -> str:
    """A file's name may hold control characters, which would steer a terminal or break a file."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
