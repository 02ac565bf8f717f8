"""Where `alerts` delivers: to stdout, and first to a webhook where there is one."""

import errno
import select
from dataclasses import dataclass

from earlyrisk.cli.output import print_json
from earlyrisk.records import Alert
from earlyrisk.stream.patience import Patience
from earlyrisk.stream.webhook import Webhook

_STDOUT = 1
_READER_MS = 100  # for a reader such as `head` to leave


@dataclass
class AlertReceiver:
    webhook: Webhook | None
    patience: Patience
    printed: bool = False

    def deliver(self, alert: Alert) -> None:
        if self.webhook:
            self.patience(self.webhook.post, alert)
        print_json(alert)
        self.printed = True

    def confirm(self) -> None:
        """A pipe takes lines that its reader never shows, so they count as delivered only if it stays."""
        closed = select.poll()
        closed.register(_STDOUT, select.POLLERR)
        if closed.poll(_READER_MS if self.printed else 0):
            raise BrokenPipeError(errno.EPIPE, "the reader has left")
        self.printed = False
