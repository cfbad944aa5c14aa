"""Writes that are whole or absent, and that never replace an earlier result unasked."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from luti_sim.errors import InputError


def require_free(target: Path, *, overwrite: bool, marker: str | None = None) -> None:
    """Refuse a target that holds something. With `overwrite`, a folder must hold `marker` to count as ours."""
    if not target.exists() or (marker and target.is_dir() and not any(target.iterdir())):
        return
    if not ((target / marker).is_file() if marker else target.is_file()):
        raise InputError(f"{target} exists and is not an earlier result of this kind. Choose another name.")
    if not overwrite:
        raise InputError(f"{target} exists already. Choose another name, or replace it with --overwrite.")


@contextmanager
def staged(target: Path, *, overwrite: bool, marker: str | None = None) -> Iterator[Path]:
    """Yield a path to write, which takes the target's place once it is complete.

    With a `marker` the target is a folder. Whatever else the user kept in a replaced folder stays in it.
    """
    target = target.resolve()
    require_free(target, overwrite=overwrite, marker=marker)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror}). Choose another place.") from None
    try:
        draft = work / target.name
        if marker:
            draft.mkdir()
        yield draft
        require_free(target, overwrite=overwrite, marker=marker)
        if marker and target.exists():
            _replace_entries(draft, target, marker)
        else:
            draft.replace(target)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _replace_entries(draft: Path, target: Path, marker: str) -> None:
    """The marker goes first and comes back last, so a folder that is half replaced never passes for whole."""
    (target / marker).unlink(missing_ok=True)
    for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == marker):
        if entry.is_dir() and (target / entry.name).is_dir():
            shutil.copytree(entry, target / entry.name, dirs_exist_ok=True)
        else:
            entry.replace(target / entry.name)
