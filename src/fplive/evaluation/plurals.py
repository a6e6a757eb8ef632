"""Counts in sentences, with the right singular."""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """The count with its words, such as "1 image is" or "2 images are". The default adds an s."""
    return f"{count} {singular if count == 1 else plural or singular + 's'}"
