"""Downloads the catalog's files, checks them, and keeps them in the user's cache folder."""

import logging
import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from platformdirs import user_cache_path

from ...common.errors import InputError
from ...common.files import write_whole

HOST = "https://raw.githubusercontent.com"
MIRROR = "LEXIPROBE_DATA_MIRROR"
TIMEOUT_SECONDS = 30

_log = logging.getLogger(__name__)


class _DownloadError(Exception):
    """Its text says why a server did not give a file."""


@dataclass(frozen=True)
class PinnedFile:
    """A file at a fixed commit on GitHub, with the size and checksum that it must have."""

    path: str
    """OWNER/REPO/COMMIT/PATH"""
    size: int
    sha256: str

    @property
    def url(self) -> str:
        return f"{HOST}/{quote(self.path)}"

    @property
    def copy(self) -> Path:
        """Where it is kept on this machine."""
        return downloads_folder() / f"{self.sha256[:16]}-{self.path.rpartition('/')[2]}"

    def has_copy(self) -> bool:
        """Whether a sound copy is kept. One that has been edited or damaged does not count."""
        try:
            return sha256(self.copy.read_bytes()).hexdigest() == self.sha256
        except OSError:
            return False

    def is_local(self) -> bool:
        """Whether it can be had without a network."""
        mirror = _mirror()
        return self.has_copy() or (isinstance(mirror, Path) and (mirror / self.path).is_file())


def downloads_folder() -> Path:
    return user_cache_path("lexiprobe") / "datasets"


def fetch(source: PinnedFile, name: str, *, offline: bool) -> Path:
    """Gives the path of a checked copy. Nothing is written until the whole file has arrived and matches."""
    if source.has_copy():
        return source.copy
    mirror = _mirror()
    if offline and not isinstance(mirror, Path):
        raise InputError(f"{name} has not been downloaded.", f"With a network, run: lexiprobe datasets fetch {name}")
    _log.info("Downloading %s (%d bytes) for %s", source.path, source.size, name)
    try:
        data = _read(mirror, source)
    except OSError as error:
        raise _failure(name, mirror, f"{error.filename}: {error.strerror}") from None
    except _DownloadError as error:
        raise _failure(name, mirror, str(error)) from None
    if len(data) < source.size:
        raise _failure(name, mirror, f"the file is cut short, at {len(data):,} of {source.size:,} bytes")
    if sha256(data).hexdigest() != source.sha256:
        raise _failure(name, mirror, "the file is corrupt: its sha256 checksum is not the catalog's")
    try:
        write_whole(source.copy, data)
    except OSError as error:
        cause = f"a download cannot be saved in {source.copy.parent}: {error.strerror}."
        raise InputError(cause, "Set XDG_CACHE_HOME to another folder.") from None
    return source.copy


def _mirror() -> Path | str:
    mirror = os.environ.get(MIRROR, "").strip() or HOST
    if mirror.lower().startswith(("http://", "https://")):
        return mirror.rstrip("/")
    return Path(unquote(urlsplit(mirror).path) if mirror.startswith("file://") else mirror).expanduser()


def _read(mirror: Path | str, source: PinnedFile) -> bytes:
    """The file's bytes. Reading stops as soon as there are more than there should be."""
    if isinstance(mirror, Path):
        with (mirror / source.path).open("rb") as file:
            return file.read(source.size + 1)
    return _download(f"{mirror}/{quote(source.path)}", source.size)


def _download(url: str, size: int) -> bytes:
    import httpx  # It is slow to load, and most commands download nothing.

    data = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
            for chunk in response.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > size:
                    break
    except httpx.HTTPStatusError as error:
        raise _DownloadError(
            f"the server answered {error.response.status_code} {error.response.reason_phrase}"
        ) from None
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.ReadTimeout) as error:
        raise _DownloadError(f"the download was cut short ({error})") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _DownloadError(str(error) or type(error).__name__) from None
    return bytes(data)


def _failure(name: str, mirror: Path | str, cause: str) -> InputError:
    where = mirror if isinstance(mirror, Path) else mirror.rpartition("@")[2]  # A URL may start with a password.
    cure = (
        f"Try again, or set {MIRROR} to a mirror's folder or URL."
        if mirror == HOST
        else f"Check {MIRROR}, or try again."
    )
    return InputError(f"{name} could not be downloaded from {where}: {cause}. Nothing of it was kept.", cure)
