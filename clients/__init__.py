"""One file per wire protocol, behind one small interface. Importing it loads no HTTP or model library."""

from .base import CallError, Client, Fault
from .connecting import check_ready, connect, takes_turns
from .forms import answer_mode, draws_per_request, form_for
from .settings import Model, Price
from .tokens import require_single_tokens

__all__ = [
    "CallError",
    "Client",
    "Fault",
    "Model",
    "Price",
    "answer_mode",
    "check_ready",
    "connect",
    "draws_per_request",
    "form_for",
    "require_single_tokens",
    "takes_turns",
]
