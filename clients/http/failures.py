"""What a failed response means, by its status and its body. One set of rules serves every provider."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from ...common.exchange import Delivery, QuestionSettings, Reply
from ..base import CallError, Fault
from ..keys import Scrubber, key_variables
from ..settings import Model
from ..wire import Wire, decode


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_NO_CREDIT = _any_of(
    *("insufficient_quota", "credit.balance", "spend_limit_(exceeded|reached)", "organization_usage_limit_exceeded"),
    *("API usage limits", r'"quotaId":\s*"[^"]{0,200}PerDay', "prepayment credits", "calls / month"),
    *("billing_hard_limit", "billing_error", "insufficient credits", "budget limit", "key limit exceeded"),
)
_BAD_ACCOUNT = _any_of("API_KEY_INVALID", "FAILED_PRECONDITION", "organization_on_hold")
_LIMIT_TOO_HIGH = _any_of("max_(completion_|output_)?tokens.{0,60}(too large|cannot be greater)")
_TOO_LONG = _any_of(
    *("maximum context length", "context_length_exceeded", "exceed_context_size_error", "too many tokens"),
    *("prompt is too long", "input token count.{0,40}exceeds", "exceeds the context window"),
    "longer than the maximum model length",
)
_FILTERED = _any_of("content_filter", "content_policy_violation", "invalid_prompt", "content filtering", "was flagged")
_EVERY_REQUEST = _any_of(
    *('param(eter)?s?\\b(?!": ?null)', "argument", "field", "schema", "tool", "function", "response_format", "model"),
    *("support", "unknown", "unrecogni[sz]ed", "not permitted", "must be", "logprobs", "template", "deprecated"),
    *("not enabled", "api.key", "version", "role"),
)
_SETUP_AS_500 = _any_of("--jinja", "unsupported param", "json schema conversion failed", "invalid tool_choice")
_TOO_LARGE = re.compile(r"Request too large.{0,300}?Limit:? (\d{1,15}).{0,40}?Requested:? (\d{1,15})")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')


class Failures:
    """Reads one model's failed responses."""

    def __init__(self, model: Model, scrubber: Scrubber) -> None:
        self._model = model
        self._scrubber = scrubber
        self._proven: set[QuestionSettings] = set()
        """Forms that have been answered. A complaint about one of these is about a prompt, and not the settings."""

    def settle(self, wire: Wire, draws: int, status: int, headers: Mapping[str, str], body: bytes) -> list[Delivery]:
        """What a response delivers. Raises CallError if that is nothing."""
        if status == 200:
            try:
                deliveries = wire.deliveries(body, draws)
            except ValueError:
                pass
            else:
                self._proven.add(wire.form)
                return deliveries
        elif rejection := self._rejection(status, body, draws):
            return rejection
        raise self.error(status, headers, body, wire.form)

    def _rejection(self, status: int, body: bytes, draws: int) -> list[Delivery] | None:
        """The replies to store, if a content filter rejects this one prompt."""
        text = _start(body)
        if status not in (400, 403, 422) or not _FILTERED.search(text) or not text.lstrip().startswith(("{", "[")):
            return None
        if status == 403 and "moderation" not in text:
            return None
        reply = Reply(finish="rejected", refusal=self._said(body))
        return [Delivery(reply, body), *[Delivery(reply, b"")] * (draws - 1)]

    def error(
        self, status: int, headers: Mapping[str, str], body: bytes, form: QuestionSettings | None = None
    ) -> CallError:
        text = _start(body)
        wait = _wait(headers, text)
        fault = self._fault(status, text, wait, form)
        if fault in (Fault.TRANSIENT, Fault.THROTTLED) and headers.get("x-should-retry") == "false":
            fault = Fault.BAD_REQUEST
        message = f"HTTP {status}{', but no reply' if status < 300 else ''}: {self._said(body)}"
        if fault is Fault.NO_CREDIT:
            message = f"{message.rstrip('.')}. Add credit or raise the account's limit, then run again to resume."
        elif fault is Fault.FATAL:
            message = f"{message.rstrip('.')}. {self._cure(status, text.lower(), form)}"
        return CallError(fault, message, status=status, wait=wait)

    def _fault(self, status: int, text: str, wait: float | None, form: QuestionSettings | None) -> Fault:
        if status == 402:
            return Fault.NO_CREDIT if wait is None else Fault.THROTTLED
        if status in (200, 400, 403, 429) and _NO_CREDIT.search(text):
            return Fault.NO_CREDIT
        if status == 429:
            sizes = _TOO_LARGE.search(text)
            return Fault.BAD_REQUEST if sizes and int(sizes[2]) > int(sizes[1]) else Fault.THROTTLED
        if status >= 500:
            return Fault.FATAL if _SETUP_AS_500.search(text) else Fault.TRANSIENT
        if status < 300 or status in (408, 409, 425, 499):
            return Fault.TRANSIENT
        # A context's length depends on how the server was started, so this is no reply to share through a cache.
        if status == 413 or (_TOO_LONG.search(text) and not _LIMIT_TOO_HIGH.search(text)):
            return Fault.BAD_REQUEST
        if status in (400, 422) and not _BAD_ACCOUNT.search(text):
            names = form.params if form else ()
            about_settings = status == 422 or _EVERY_REQUEST.search(text) or any(name in text for name in names)
            return Fault.FATAL if about_settings and form not in self._proven else Fault.BAD_REQUEST
        return Fault.FATAL

    def _cure(self, status: int, text: str, form: QuestionSettings | None) -> str:
        if status < 400:
            return "Redirects are not followed, so that the key stays with its host: set base_url to the final address."
        if status == 407:
            return "Check the user and password in the proxy variable."
        if status in (401, 403, 498) or "api_key_invalid" in text:
            if variables := key_variables(self._model):
                return f"Check the key in {variables[0]}, and that it may use this model."
            return "Put the server's key in an environment variable, and name that in `api_key_env`."
        if _BAD_ACCOUNT.search(text):
            return "Check the account with the provider."
        if cure := form and _cure_for_form(text, form):
            return cure
        if status in (404, 405):
            return f"Check the model's name ({self._model.model!r}) and its base_url, which often ends in /v1."
        return "Check this model's `params`, `answer` and `endpoint`."

    def _said(self, body: bytes) -> str:
        """The server's own words, on one short line that is safe to print."""
        try:
            said = _message(decode(body, Any))  # pyright: ignore[reportArgumentType]
        except (ValueError, RecursionError):
            said = re.sub(r"<[^<>]*>", " ", _start(body))
        said = self._scrubber.message(said or _start(body))[:2000]
        return " ".join("".join(each if each.isprintable() else " " for each in said).split())[:400] or "an empty body"


def _cure_for_form(text: str, form: QuestionSettings) -> str | None:
    if re.search(r"\bn must be|[\"'`]n\\?[\"'`]|n_cmpl|candidate_?count|multiple candidates", text):
        return "Set draws_per_request = 1."
    if form.answer == "tool" and "tool-call-parser" in text:
        return 'Start vLLM with --enable-auto-tool-choice and a --tool-call-parser, or set answer = "json".'
    if form.answer == "tool" and re.search("tool|function", text):
        other = form.provider == "openai" and form.endpoint == "chat"
        return 'Set answer = "json"' + (', or endpoint = "responses".' if other else ".")
    if form.answer == "json" and re.search(r"schema|response_format|output_config\.format|json mode|structured", text):
        return 'Set answer = "tool" or "text".'
    if form.answer == "logprobs" and "logprobs" in text:
        return 'Set answer = "json" or "text", or a lower params.top_logprobs.'
    if "chat template" in text:
        return 'Set endpoint = "completions".'
    if re.search("max_(completion_|output_)?tokens", text):
        return "Set params.max_tokens to a limit that this model takes."
    named = [name for name in form.params if name.lower() in text]
    return f"Remove or change params.{named[0]}." if named else None


def _start(body: bytes) -> str:
    return body[:20_000].decode(errors="replace")


def _message(document: Any) -> str:
    if isinstance(document, list):
        return "; ".join(filter(None, map(_message, document[:5])))
    if not isinstance(document, dict):
        return document if isinstance(document, str) else ""
    if "msg" in document:
        return f"{document.get('loc', '')} {document['msg']}"
    return _message(document.get("error") or document.get("message") or document.get("detail"))


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    """The seconds that the server asks us to wait."""
    if (milliseconds := _seconds(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _seconds(headers.get("retry-after"))) is not None:
        return seconds
    if (date := parsedate_tz(headers.get("retry-after"))) and 1970 <= date[0] <= 9999:
        return max(0, mktime_tz(date) - time.time())
    delay = _RETRY_DELAY.search(text)
    return _seconds(delay[1]) if delay else None


def _seconds(text: str | None) -> float | None:
    try:
        seconds = float(text or "")
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None
