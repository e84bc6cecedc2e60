"""Decides where a cache may live.

SQLite's locks and shared memory do not hold between machines, so nothing is ever written in place on a network file
system. A cache there is read as it is, and changed only by putting a whole new file in its place.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from ..common.errors import InputError

_NETWORK_TYPES = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs"}
    | {"lustre", "gpfs", "beegfs", "ceph", "ceph-fuse", "glusterfs", "panfs", "wekafs", "pvfs2", "dvs", "daos"}
    | {"gfs2", "ocfs2", "juicefs", "rclone", "s3fs", "gcsfuse", "blobfuse", "blobfuse2", "mountpoint-s3", "drive"}
)


def require_local(cache: Path) -> None:
    """Raises InputError if the cache is where it cannot safely be written to."""
    if kind := network_under(cache):
        raise InputError(
            f"this is on a network file system ({kind}), where a cache that is being written can be corrupted.",
            "Name a file on a local disk with --cache, such as /var/tmp/responses.sqlite, and carry replies either way "
            "with `lexiprobe cache merge`, which is safe here. On Slurm, use `lexiprobe submit`.",
            place=str(cache),
        )


def network_under(path: Path) -> str | None:
    """The kind of network file system that holds this path, if one does."""
    # Nodes mount a folder on first use, so it is looked at before the list of mounts is.
    place = Path(os.path.realpath(path))
    declared = os.environ.get("LEXIPROBE_NETWORK_FOLDERS", "").split(os.pathsep)
    if any(folder and place.is_relative_to(os.path.realpath(folder)) for folder in declared):
        return "named in LEXIPROBE_NETWORK_FOLDERS"
    return network_among({mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}, place)


def network_among(mounts: Mapping[str, str], place: Path) -> str | None:
    """As `network_under`, given the type of file system at each mount point."""
    kind = next((mounts[str(one)] for one in (place, *place.parents) if str(one) in mounts), "").removeprefix("fuse.")
    return kind if kind in _NETWORK_TYPES else None


@contextmanager
def local_folder() -> Iterator[Path]:
    """A temporary folder on this machine. /var/tmp comes before /tmp, which is often held in memory."""
    for name in (os.environ.get("SLURM_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"):
        if name and os.access(name, os.W_OK | os.X_OK) and not network_under(Path(name)):
            with TemporaryDirectory(prefix="lexiprobe-", dir=name) as folder:
                yield Path(folder)
            return
    raise InputError("this machine has no temporary folder on a disk of its own.", "Name one in TMPDIR.")
