"""Writing a file so that it appears whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eigenlens.errors import InputError

Inputs = Iterable[str | os.PathLike[str]]  # The files that a result was read from.

# Windows denies access to a file that Excel, or any other program, holds open.
_REMEDIES: dict[int | None, str] = dict.fromkeys(
    (errno.EACCES, errno.EPERM, errno.EBUSY), "close it in any program that has it open"
)


def check_writable(path: str | os.PathLike[str], *, spare: Inputs = ()) -> None:
    """Refuse a destination that cannot work, or that is one of `spare` under whatever name."""
    target = Path(path)
    if target.exists() and any(os.path.exists(file) and target.samefile(file) for file in spare):
        raise InputError(f"{path} is also an input and would be lost; choose another name")
    if target.is_dir():
        raise InputError(f"{target} is a folder; give the name of a file to write")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: create the folder {target.parent} first")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a device or a pipe; give the name of an ordinary file")
    # Renaming would replace even a file that its owner has made read-only.
    for needed in (Path(os.path.realpath(target)).parent, target):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise InputError(f"cannot write {target}: {needed} is read-only; write elsewhere")


def write_bytes(
    path: str | os.PathLike[str], content: bytes | memoryview, *, spare: Inputs
) -> None:
    """Replace `path` with all of `content`, or leave it as it was."""
    with write_atomically(path, spare=spare) as handle:
        handle.write(content)


@contextmanager
def write_atomically(path: str | os.PathLike[str], *, spare: Inputs) -> Iterator[BinaryIO]:
    """Give a binary handle whose content replaces `path` only if the block ends normally.

    It is for what may not fit in memory. Some libraries, such as Pillow, write to the handle's
    descriptor and overlook a full disk: give those a buffer, and pass that to `write_bytes`.
    """
    check_writable(path, spare=spare)
    # Write through a link, as open() would, and stay on its file system so that renaming works.
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as handle:
            with suppress(OSError):
                shutil.copymode(target, draft)  # A private file stays private when replaced.
            yield handle
            handle.flush()
            os.fsync(handle.fileno())
        draft.replace(target)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno, "free some space")
        raise InputError(
            f"cannot write {path}: {error.strerror or error}; {remedy} or write elsewhere"
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
