"""Writing files whole or not at all."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from evalframe.errors import UsageError


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write `content` (text as UTF-8) to `path`. A failure leaves an existing file as it was."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a device or pipe must not be replaced
            target.write_bytes(data)
            return Path(path)
        target = target.resolve()  # a link stays a link
        with TemporaryDirectory(dir=target.parent, prefix=".evalframe-") as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. "
            "Give the path of a file in a folder that exists and is writable."
        ) from error
    return Path(path)
