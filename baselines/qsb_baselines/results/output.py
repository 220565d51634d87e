"""Replace a command's earlier files in a folder, which may also hold the user's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from qsb_baselines.runs.stamps import checksum
from qsb_pettingzoo.support.files import write_file


@contextmanager
def renewing(record: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files then take the place of those that `record` lists.

    The record is a hidden file beside them. It has each one's checksum, so that a file which the
    user has since changed is not deleted.
    """
    with TemporaryDirectory() as drafts:
        yield Path(drafts)
        files = {path.name: path.read_bytes() for path in Path(drafts).iterdir()}
    earlier = record.read_text("utf-8", "replace") if record.exists() else ""
    for path in record.parent.glob("*"):
        is_stale = f" {path.name}\n" in earlier and path.name not in files
        if is_stale and checksum(path.name, path.read_bytes()) in earlier:
            path.unlink()
    for name, content in files.items():
        write_file(record.with_name(name), content)
    write_file(record, "".join(f"{checksum(name, files[name])} {name}\n" for name in files))
