"""The `[reference]` section: a sample that holds the private columns, where the source does not."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr

from hideflow.policy.location import Location
from hideflow.policy.reading import ReadOptions
from hideflow.policy.section import Section

if TYPE_CHECKING:
    import pyarrow as pa


class Reference(Section):
    source: Location
    read: ReadOptions | None = None  # by default, the policy's own
    _cells: Any = PrivateAttr(default=None)

    @property
    def cells(self) -> "pa.Table":
        assert self._cells is not None, "the reference sample was not loaded"
        return self._cells

    def options(self, inherited: ReadOptions) -> ReadOptions:
        """It never takes the source's table or query, which would make it a copy of the source."""
        return self.read or inherited.model_copy(update={"table": None, "query": None})

    def holding(self, cells: "pa.Table", file: Path) -> Self:
        """With its rows at hand. Cache keys go by the file, which must hold just these."""
        loaded = self.model_copy(update={"source": file})
        loaded._cells = cells
        return loaded
