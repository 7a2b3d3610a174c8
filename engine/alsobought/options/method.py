"""Options that say how neighbours are found, and those of `embed`."""

from dataclasses import dataclass
from numbers import Real

from alsobought.errors import SettingsError
from alsobought.options.declaring import option, require_count
from alsobought.options.settings import Settings

METHODS = ("exact", "faiss")
USUAL_RECALL = 0.95
OF_VECTORS = ("k", "measure", "min_score", "candidates", "only_items", "same", "different")


@dataclass(frozen=True, kw_only=True)
class Method:
    """From Python, `vectors` may also be an items x dimensions array or a data frame."""

    method: str = option("exact", "exact, or faiss: approximate lists with exact scores.", metavar="NAME")
    recall: float | None = option(
        None, f"For faiss: the share of the true neighbours to find ({USUAL_RECALL}).", metavar="SHARE"
    )
    vectors: str | None = option(
        None, "Relate item vectors, in place of a log: Parquet with ids and lists, or .npy.", metavar="FILE"
    )

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise SettingsError(f"--method cannot be {self.method!r}. Choose from: {', '.join(METHODS)}.")
        if (recall := self.recall) is None:
            return
        if self.method == "exact":
            raise SettingsError("--recall has no meaning with --method exact. Add --method faiss.")
        if isinstance(recall, bool) or not isinstance(recall, Real) or recall <= 0 or not recall < 1:
            raise SettingsError(
                f"--recall must be above 0 and below 1, not {recall!r}. For 1, use --method exact."
            )

    def check(self, settings: Settings) -> None:
        """Refuse the settings that have no meaning with these options."""
        other_measure = [] if settings.measure == "cosine" else settings.flags("measure")
        if self.vectors is not None:
            unused = settings.flags(*(name for name in vars(settings) if name not in OF_VECTORS))
            _refuse(unused + other_measure, "--vectors, whose score is their plain cosine")
        if self.method == "faiss":
            _refuse(settings.flags("within", "ordered"), "--method faiss, which ignores time")
            _refuse(other_measure, "--method faiss, which searches by cosine")


@dataclass(frozen=True, kw_only=True)
class Embedding:
    dimensions: int = option(64, "Numbers in each vector.", metavar="N")
    seed: int = option(0, "Another seed gives other vectors, equally good.", metavar="N")

    def __post_init__(self) -> None:
        require_count("dimensions", self.dimensions)
        require_count("seed", self.seed, least=0)


def _refuse(flags: list[str], beside: str) -> None:
    if flags:
        raise SettingsError(f"{flags[0]} has no meaning with {beside}. Leave one out.")
