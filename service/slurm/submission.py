"""What a submission's jobs know. It is kept, with their journals and logs, in a folder beside the cache."""

import re
from pathlib import Path
from typing import Self

import msgspec

from ...cache.sharing.files import beside, flush
from ...common.errors import InputError
from ...common.hashing import digest
from ..sweep import Sweep, parse_toml

_FILE = "submission.json"


class Submission(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    sweep_file: str
    sweep_text: str
    """As it was when submitted: later edits do not reach the jobs."""
    cache: str
    out: str
    shards: int
    budget: float | None
    options: list[str]
    task_options: list[str]

    round: int = 0
    shares: dict[int, float | None] = {}
    """The shards that work in this round, and the most that each may spend."""
    answered: int = 0
    """Draws that had a reply when this round began."""
    idle_rounds: int = 0

    @property
    def folder(self) -> Path:
        return Path(f"{self.cache}-slurm", self.name)

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def job_name(self) -> str:
        """The same for every submission of one sweep to one cache."""
        return f"lexiprobe-{re.sub(r'[^A-Za-z0-9_.]+', '-', self.name)[:24]}-{digest(self.folder).hex()[:6]}"

    def journals(self, shard: int | None = None) -> list[Path]:
        return sorted(self.folder.glob(f"{'*' if shard is None else shard}-*.journal"))

    def sweep(self) -> Sweep:
        tables = {"name": self.name} | parse_toml(self.sweep_text, self.sweep_file)
        return Sweep.from_tables(tables, folder=Path(self.sweep_file).parent, source=self.sweep_file)

    def save(self) -> None:
        with beside(self.folder / _FILE) as new:
            self.logs.mkdir(exist_ok=True)
            new.write_bytes(msgspec.json.format(msgspec.json.encode(self)))
            flush(new)
            new.replace(self.folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{folder / _FILE}: cannot be read: {error}. The cache must be in a folder that every node sees."
            ) from None
