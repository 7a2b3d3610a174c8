"""All that the check has found, as one file that is whole at any moment."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

KEPT = (".json", ".log")
REHEARSAL = "A rehearsal on the CPU: nothing ran on a GPU, and the times mean nothing."


class Archive:
    """Keeps the files of a working `folder` in `out/results.zip`, with the summary beside it."""

    def __init__(self, folder: Path, out: Path, rehearsal: bool) -> None:
        """An earlier run of the same kind is taken up, so that stages can be run a few at a time."""
        self._folder, self.path = folder, out.resolve() / "results.zip"
        out.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            with ZipFile(self.path) as earlier:
                if earlier.read("summary.txt").decode().startswith(REHEARSAL) == rehearsal:
                    earlier.extractall(folder)

    def save(self, summary: str) -> None:
        draft = self.path.with_suffix(".draft")
        with ZipFile(draft, "w", ZIP_DEFLATED) as archive:
            archive.writestr("summary.txt", summary)
            for file in sorted(self._folder.iterdir()):
                if file.suffix in KEPT:
                    archive.write(file, file.name)
        draft.replace(self.path)
        self.path.with_name("summary.txt").write_text(summary)
