"""Options that say how a log becomes purchases."""

from dataclasses import dataclass

from alsobought.options.declaring import option


@dataclass(frozen=True, kw_only=True)
class Reading:
    user: str | None = option(None, "The column of customer ids.", metavar="COLUMN")
    item: str | None = option(None, "The column of item ids.", metavar="COLUMN")
