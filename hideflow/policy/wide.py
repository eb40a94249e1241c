"""The `[wide]` section."""

from typing import Literal

from pydantic import StrictBool

from hideflow.policy.section import Section

WIDE_COLUMNS = 20


class WideOptions(Section):
    reduce: Literal["auto"] | StrictBool = "auto"

    def applies(self, public: int) -> bool:
        """Whether a table with that many public columns is reduced before solving."""
        return public > WIDE_COLUMNS if self.reduce == "auto" else self.reduce
