"""Mistral's chat API: OpenAI's, but for a few names. It refuses any field that it does not know."""

from ...common.exchange import Call
from ..wire import Json, chat_messages
from .chat import Chat


class MistralChat(Chat):
    path = "/v1/chat/completions"
    seed_name = "random_seed"

    def _prompt_fields(self, call: Call) -> Json:
        start = [{"role": "assistant", "content": self.form.reply_start, "prefix": True}]
        return {"messages": chat_messages(call) + (start if self.form.reply_start else [])}
