"""The sweep file that `lexiprobe rate` keeps in its folder. It is written anew only until the user has edited it."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import tomlkit

from ...common.errors import InputError
from ...common.files import write_whole
from ...common.hashing import digest
from ...gold import read_text
from ..sweep import Sweep, parse_toml
from .list_sweep import Tables

SWEEP_FILE = "sweep.toml"

_INTRODUCTION = """\
# `lexiprobe rate` wrote this sweep. You can add models, prompts and repetitions to it, and only new replies are paid
# for. To run it, give the same command again, or this one in the folder that holds it:
#
#     lexiprobe run sweep.toml --out .

"""
_CHECKSUM_LINE = re.compile(r"^# Checksum, by which `lexiprobe rate` knows whether to keep your edits: (\w+)\n\Z", re.M)


@dataclass(frozen=True)
class ListFolder:
    """The folder that holds a list's sweep file, its cache and its results."""

    path: Path
    earlier: Tables | None
    """What its sweep file holds, if it has one yet."""
    is_edited: bool
    """Whether that file is not as `save` left it."""

    @classmethod
    def open(cls, path: Path) -> Self:
        file = path / SWEEP_FILE
        if not file.is_file():
            return cls(path, None, is_edited=False)
        text = read_text(file)
        found = _CHECKSUM_LINE.search(text)
        return cls(path, parse_toml(text, str(file)), not found or found[1] != _checksum(text[: found.start()]))

    @property
    def sweep_file(self) -> Path:
        return self.path / SWEEP_FILE

    def tables_for(self, wanted: Tables) -> Tables:
        """The sweep to run: the edited file as it stands, or else the wanted one with the models of earlier commands.

        Raises InputError if that would undo the user's edits, or replace the results for another list.
        """
        if self.earlier is None:
            return wanted
        if self.is_edited:
            if not _contains(self.earlier, {key: value for key, value in wanted.items() if key != "name"}):
                command = shlex.join(["lexiprobe", "run", str(self.sweep_file), "--out", str(self.path)])
                raise InputError(
                    "it was written or edited by hand, and does not say what this command says.",
                    f"Make your change in the file, and run it with `{command}`. Or name another folder with --out.",
                    place=str(self.sweep_file),
                )
            return self.earlier
        if self.earlier["name"] != wanted["name"]:
            raise InputError(
                f"it holds the results of {self.earlier['name']}, which {wanted['name']} would replace.",
                "Name another folder with --out.",
                place=str(self.path),
            )
        return wanted | {"models": self.earlier["models"] | wanted["models"]}

    def sweep(self, tables: Tables) -> Sweep:
        """Works even before the folder is made, when no path could lead out of it through `..`."""
        if not self.path.exists():
            datasets = tables["datasets"].items()
            whole = {name: table | {"path": str((self.path / table["path"]).resolve())} for name, table in datasets}
            tables = tables | {"datasets": whole}
        source = str(self.sweep_file) if self.is_edited else ""
        return Sweep.from_tables(tables, folder=self.path, source=source)

    def save(self, tables: Tables) -> None:
        if not self.is_edited:
            text = f"{_INTRODUCTION}{tomlkit.dumps(tables)}\n"
            text += f"# Checksum, by which `lexiprobe rate` knows whether to keep your edits: {_checksum(text)}\n"
            write_whole(self.sweep_file, text.encode())


def _checksum(text: str) -> str:
    return digest(text).hex()[:12]


def _contains(whole: object, part: object) -> bool:
    """Whether `whole` has all that `part` has, with the same values, though it may have more."""
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _contains(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_contains(one, wanted) for one in whole) for wanted in part)
    return whole == part
