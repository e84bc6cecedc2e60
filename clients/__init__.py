"""One file per wire protocol, behind one small interface. Importing it loads no HTTP or model library."""

from .base import Batches, CallError, Client, Ended, Fault, Undecided
from .connecting import check_ready, connect, connect_batches, takes_turns
from .forms import answer_mode, draws_per_request, form_for
from .settings import Model, Price
from .tokens import require_single_tokens

__all__ = [
    "Batches",
    "CallError",
    "Client",
    "Ended",
    "Fault",
    "Model",
    "Price",
    "Undecided",
    "answer_mode",
    "check_ready",
    "connect",
    "connect_batches",
    "draws_per_request",
    "form_for",
    "require_single_tokens",
    "takes_turns",
]
