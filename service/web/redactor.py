"""Keeps the server's paths, addresses and keys out of what the service says."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...clients import Model
from ...clients.keys import key_variables
from ...common.errors import Interface, Problem, words_for
from .messages import ShownProblem

_ADDRESS = re.compile(r"\bhttps?://[^\s'\"]*[^\s'\".,:;)]")
_PATH = re.compile(r"(?<![\w/.\]-])/[^\s/'\"]+/[^\s'\":,;]*[^\s'\":,;.]")
_SHORTEST_KEY = 4
_LONGEST_TEXT = 4000


class Redactor:
    """Removes keys, paths and addresses from text that is sent to users."""

    def __init__(self, models: Iterable[Model], jobs: Path) -> None:
        variables = [name for model in models for name in (*key_variables(model), *model.headers_env.values())]
        keys = {os.environ.get(variable, "").strip() for variable in variables}
        self._keys = [key for key in keys if len(key) >= _SHORTEST_KEY]
        self._own_files = re.compile(re.escape(str(jobs)) + r"/\w+/(files/)?")
        self._beside_jobs = f"{jobs.parent}/"

    def __call__(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "[key]")
        text = self._own_files.sub("", text)
        if self._beside_jobs.count("/") > 2:
            # It may hold spaces, at which the pattern would stop.
            text = text.replace(self._beside_jobs, "/the/server/")
        return _PATH.sub("[path]", _ADDRESS.sub("[address]", text))[:_LONGEST_TEXT]

    def describe(self, *problems: Problem) -> str:
        """The problems in the words that are meant for the web page, a line for each."""
        return self("\n".join(problem.describe(Interface.WEB) for problem in problems))

    def shown(self, problem: Problem, keys: Iterable[str] = ()) -> ShownProblem:
        """The problem in parts, for the page to put together."""
        cause, cure = (self(words_for(words, Interface.WEB)) for words in (problem.cause, problem.cure))
        return ShownProblem(place=self(problem.place), cause=cause, cure=cure, keys=list(keys))
