"""The results folder. Files are made in a scratch folder inside it, and moved into place whole."""

import fcntl
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...common.errors import InputError
from .manifest import read_manifest

MANIFEST = "manifest.json"
_SCRATCH = ".lexiprobe-scratch-"
_SECONDS_TO_LOCK = 5


@contextmanager
def scratch_in(out: Path) -> Iterator[Path]:
    """Not in the system's temporary folder, which may be held in memory."""
    made_here = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        _sweep_up_after_crashes(out)
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=out))
    except OSError as error:
        raise InputError(f"{out}: results cannot be written here: {error.strerror}. Name another with --out.") from None
    try:
        with (scratch / "lock").open("w") as lock:
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            for folder in made_here:
                folder.rmdir()


def _sweep_up_after_crashes(out: Path) -> None:
    for file in out.glob(f"{_SCRATCH}*/lock"):
        with suppress(OSError), file.open("r+") as lock:
            if time.time() - file.stat().st_mtime > _SECONDS_TO_LOCK:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(file.parent)


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def publish(staged: Path, out: Path) -> None:
    """Removes what an earlier run wrote and this one does not, and leaves the user's own files alone."""
    files = files_in(staged)
    with suppress(InputError):
        for name in set(read_manifest(out / MANIFEST).files) - set(files):
            if (out / name).resolve().is_relative_to(out.resolve()) and (out / name).is_file():
                (out / name).unlink()
    for name in sorted(files, key=lambda name: name == MANIFEST):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(out / name)
