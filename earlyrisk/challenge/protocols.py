"""How the challenge servers differ."""

from dataclasses import dataclass, replace

from earlyrisk.challenge.answers import Predicted, Scored
from earlyrisk.collections.formats import Format, mentalriskes, threads, writings
from earlyrisk.errors import InputError


@dataclass(frozen=True)
class Protocol:
    name: str
    fetch: str  # GET <base>/<fetch>/<token>
    submit: str  # POST <base>/<submit>/<token>/<run>
    format: Format
    answers: type[Scored | Predicted] = Scored
    first_number: int = 0
    runs: range = range(1, 6)

    def count_runs(self, wanted: int | None) -> int:
        if wanted is not None and wanted not in self.runs:
            allowed = (
                f"{self.runs[0]} to {self.runs[-1]}" if len(self.runs) > 1 else f"exactly {self.runs[0]}"
            )
            raise InputError(f"the {self.name} protocol takes {allowed} runs, not {wanted}")
        return wanted or self.runs[0]


_MENTALRISKES = Protocol("mentalriskes", "getmessages", "submit", mentalriskes, Predicted, 1, range(3, 4))

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("writings", "getwritings", "submit", writings),
        Protocol("discussions", "getdiscussions", "submit", threads),
        _MENTALRISKES,
        replace(_MENTALRISKES, name="mentalriskes-trial", fetch="getmessages_trial", submit="submit_trial"),
    )
}
