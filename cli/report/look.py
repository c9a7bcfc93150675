"""Colours, markers and labels that the page and the saved plots share."""

from dataclasses import dataclass

INK, MUTED, GRID = "#1c2430", "#5b6675", "#e3e7ed"
CURRENT, POCKET = "#7b8798", "#0b7a63"


@dataclass(frozen=True)
class Mark:
    """Each class differs in shape as well as in colour, for grey print and colour-blind readers."""

    colour: str
    symbol: str  # in matplotlib
    path: str  # in SVG, around the origin and about 2 wide


MARKS = (
    Mark("#1f6fc5", "o", "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0"),
    Mark("#e06c00", "^", "M0-1.25 1.15.85H-1.15Z"),
    Mark("#12936b", "s", "M-.88-.88H.88V.88H-.88Z"),
    Mark("#c23b8b", "D", "M0-1.2 1.2 0 0 1.2-1.2 0Z"),
    Mark("#7551c9", "v", "M0 1.25 1.15-.85H-1.15Z"),
    Mark("#8c5a2b", "P", "M-.4-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1V-.4H-.4Z"),
    Mark("#1aa6c4", "<", "M-1.25 0 .85 1.15V-1.15Z"),
    Mark("#d3302f", "X", "M0-.5.6-1.1 1.1-.6.5 0 1.1.6.6 1.1 0 .5-.6 1.1-1.1.6-.5 0-1.1-.6-.6-1.1Z"),
    Mark("#8f9a12", ">", "M1.25 0-.85 1.15V-1.15Z"),
    Mark("#4a5568", "p", "M0-1.15 1.1-.35.68.93H-.68L-1.1-.35Z"),
)


def short(text: str, most: int) -> str:
    """Users' text for a picture, where it cannot wrap and control characters would break the file."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def marker_radius(points: int) -> float:
    """As a share of the picture's width."""
    return 0.022 if points <= 16 else 0.014 if points <= 150 else 0.011
