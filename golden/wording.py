"""Wording for messages, apart from the data readers so that `--help` need not load them."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
