"""Writes amounts and untrusted text as a terminal should show them."""


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def as_sentence(text: str) -> str:
    """The text with a full stop, so that advice can follow it."""
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def printable(text: str) -> str:
    """The text without the control characters by which a reply or a file could drive the terminal."""
    return text.translate(_CONTROL)


_CONTROL = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {ord("\n")}, " ")
