"""Finds the part of a reply that is the answer, without the model's thinking or the turns that it invents afterwards.

The cache keeps the text as it came, so a marker that is added here also applies to replies that were bought earlier.
"""

import re
from typing import NamedTuple

from ...common.exchange import Reply
from .json_text import decoded

_THINKING = (
    r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratchpad|inner_monologue"
    r"|cot|chain_of_thought|thought_process|planning)"
)
_FINAL_CHANNEL = r"<\|channel\|> ?(?:final|commentary(?= to=))[^\n]{0,80}?<\|message\|>"

# Each pair opens and closes a block of thinking.
_THINKING_MARKERS = (
    (rf"<\|?{_THINKING}\|?>", rf"<\|?/{_THINKING}\|?>"),
    (r"\[think(?:ing)?\]", r"\[/think(?:ing)?\]"),  # Mistral
    ("&lt;think&gt;", "&lt;/think&gt;"),  # A gateway that escapes its replies for a web page
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|(?:start|begin_of)_(?:thinking|thought)\|>", r"<\|end(?:_of)?_(?:thinking|thought)\|>"),  # Cohere and others
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>thought|<unused94>", r"<channel\|>|<unused95>"),  # Gemma
    (r"\AHere is my thought process:", "Here is my response:"),  # Granite
    (r"\AHere are my reasoning steps:", r"\[begin final response\]"),  # Apriel
    (r"\AThinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama
    # gpt-oss, with its special tokens and without them. "analysis" alone may be a word that was asked about.
    (
        r"<\|channel\|> ?(?:analysis|commentary(?! to=))|\A(?-i:analysis(?:(?=[\w\"'“])|\s(?=[A-Z])))",
        rf"{_FINAL_CHANNEL}|assistant ?final|assistant ?commentary to=[\w.]{{1,60}} ?(?:json)?|\Afinal(?=[\d{{\[\"])",
    ),
)
_THINKING_MARKER = re.compile(
    "|".join(f"(?P<open{at}>{start})|(?P<close{at}>{end})" for at, (start, end) in enumerate(_THINKING_MARKERS)),
    re.IGNORECASE,
)
_MAY_HOLD_A_MARKER = re.compile(r"[<◁]|\[[/a-zA-Z]|nalysis|final|commentary|Here |hink")
"""A quick test, which spares most replies the searches for each marker."""
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|im_start|endoftext|end_of_text|eot_id|start_header_id|end|return|call|user|end_of_turn_token)\|>"
    r"|</s>|<eos>|<(?:end|start)_of_turn>|\[INST\]|<｜(?:end▁of▁sentence|User)｜>",
    re.IGNORECASE,
)
_AROUND_THE_ANSWER = re.compile(
    r"</?(?:answer|final_answer|response|output|translation)>|\[end final response\]"
    r"|<\|(?:start|end|begin_of|end_of)_(?:response|solution|box)\|>|<\|start\|>assistant",
    re.IGNORECASE,
)
# A number, one word, a number after a one-word label, or a line of a list.
_NOTHING_BUT_AN_ANSWER = re.compile(
    r'(?:\w++: ?|(?:"[^"]*+", ?)++)?(?:-?\d++(?:[.,٫/]\d++)?\.?|"[^"]*+")|[^\s.,:?!…]++'
)


class AnswerText(NamedTuple):
    """The part of a reply that is to be parsed."""

    text: str
    """Empty where the model never came to an answer."""
    cut_off: bool
    """Whether the token limit stopped the model before this text had ended."""


def said(reply: Reply) -> str:
    """All that the model said, as the results show it: the arguments of its function calls, or else its text."""
    if reply.arguments is not None:
        return reply.arguments
    return "\n".join(reply.calls) if reply.calls else reply.text or reply.thinking or ""


def answer_in(reply: Reply) -> AnswerText:
    """The function call's arguments, or else the text that the model meant as its answer."""
    cut_off = reply.finish == "length"
    if reply.arguments is not None:
        return AnswerText(reply.arguments, cut_off)
    if reply.thinking and not reply.text:
        return AnswerText(_answer_filed_as_thinking(reply.thinking), cut_off)
    if not _MAY_HOLD_A_MARKER.search(reply.text):
        return AnswerText(reply.text, cut_off)
    text, *later_turns = _END_OF_TURN.split(_without_thinking(reply.text), maxsplit=1)
    return AnswerText(_AROUND_THE_ANSWER.sub("\n", text), cut_off and not later_turns)


def opens_thinking(token: str) -> bool:
    """Whether a reply's first token is a marker such as <think>, or the first piece of one."""
    return token == "analysis" or token.startswith(("<", "◁", "[T", "[t"))


def _without_thinking(text: str) -> str:
    """A block with no start was opened by the chat template, and one with no end never came to an answer."""
    text = text.lstrip()
    kept: list[str] = []
    position, awaited, opening = 0, None, ""
    for marker in _THINKING_MARKER.finditer(text):
        name = marker.lastgroup or ""
        if awaited is None and name.startswith("open"):
            kept.append(text[position : marker.start()])
            awaited, opening = name.replace("open", "close"), marker[0]
        elif awaited is None:
            kept, position = [], marker.end()
        elif name == awaited and _closes(opening, marker[0]):
            position, awaited = marker.end(), None
    return "\n".join(filter(str.strip, kept if awaited else [*kept, text[position:]]))


def _closes(opening: str, closing: str) -> bool:
    """A <reflection> may stand inside a <thinking>, and its end is not the end of the thinking."""
    return not closing.startswith("</") or closing.replace("/", "").lower() == opening.lower()


def _answer_filed_as_thinking(thinking: str) -> str:
    """Some servers file a whole reply as thinking. It may also be real thinking, so only a bare answer counts."""
    lines = [line.strip() for line in thinking.splitlines() if line.strip()]
    is_bare = decoded(thinking) is not None or all(map(_NOTHING_BUT_AN_ANSWER.fullmatch, lines))
    return thinking if is_bare else ""
