"""`lexiprobe datasets`, run in this process: the reader has too many cases to start one for each."""

import json

import pytest
from typer.testing import CliRunner

from lexiprobe.common.errors import InputError
from lexiprobe.gold import DatasetFile, Datasets
from lexiprobe.service.commands.datasets import app


def datasets(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def shown(name, *flags):
    pairs = json.loads(datasets("show", name, "--json", *flags))["pairs"]
    return [(pair["word1"], pair["word2"], pair["score"]) for pair in pairs]


def refusal(name, *flags):
    with pytest.raises(InputError) as caught:
        datasets("show", name, *flags)
    return str(caught.value)


def saved(folder, content, name="pairs.txt"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def own(folder, **tables):
    """The datasets of a sweep. Each table's `text` is saved as its file."""
    files = {}
    for name, table in tables.items():
        path = saved(folder, table.pop("text"), f"{name}.txt")
        files[name] = DatasetFile.model_validate({"path": path.name, "language": "en", "scale": [0, 10]} | table)
    return Datasets(files, folder)
