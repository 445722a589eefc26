"""Publish files into the user's folder: each appears whole, and other files are left alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PAGE = "index.html"

_DRAFT_PREFIX = ".hindsight-"


def check_writable(folder: Path) -> None:
    """Raise OSError if files could not be published there. Leaves nothing behind."""
    folder = folder.absolute()
    if (folder / PAGE).is_dir():
        raise IsADirectoryError(f"its {PAGE} is a folder")
    nearest = next(path for path in (folder, *folder.parents) if path.is_symlink() or path.exists())
    with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=nearest):
        pass


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yield an empty draft folder. Its files move in if the block succeeds, the page last."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=folder.absolute()) as draft:
        yield Path(draft)
        for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == PAGE):
            file.replace(folder / file.name)
