"""Keeps the server's paths, addresses and keys out of what the service says."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...clients import Model
from ...clients.keys import key_variables

_ADDRESS = re.compile(r"\bhttps?://[^\s'\"]*[^\s'\".,:;)]")
_PATH = re.compile(r"(?<![\w/.\]-])/[^\s/'\"]+/[^\s'\":,;]*[^\s'\":,;.]")
_SHORTEST_KEY = 4
_LONGEST_TEXT = 4000
_FOR_THE_COMMAND_LINE = {
    "over all runs of this sweep": "by this job",
    "Raise --budget to go on.": "With a larger budget, submit it again to go on.",
    "Run again to retry them.": "Submit it again to retry them.",
}


class Redactor:
    def __init__(self, models: Iterable[Model], jobs: Path) -> None:
        keys = {os.environ.get(variable, "").strip() for model in models for variable in key_variables(model)}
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
        text = _PATH.sub("[path]", _ADDRESS.sub("[address]", text))
        for advice, instead in _FOR_THE_COMMAND_LINE.items():
            text = text.replace(advice, instead)
        return text[:_LONGEST_TEXT]
