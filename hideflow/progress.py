"""Progress goes to the `hideflow` logger: finished steps at INFO, and detail at DEBUG."""

import logging

progress = logging.getLogger("hideflow")
