"""Posting a run's ending to a webhook, whose URL is a secret that goes nowhere else."""

import json
import os
import time
from collections.abc import Mapping
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from hideflow.errors import InputError
from hideflow.policy.serving import Notify

TIMEOUT_SECONDS = 10
DELAYS = [0, 1, 4]


def webhook_url(notify: Notify) -> str:
    url = os.environ.get(notify.webhook_env, "")
    if not url.startswith(("https://", "http://")):
        raise InputError(
            f"[notify] needs an https:// or http:// URL in the variable {notify.webhook_env}. "
            "Set it, or remove the section."
        )
    return url


def post(notify: Notify, body: Mapping[str, object]) -> str | None:
    """Return what went wrong, if anything did. Not httpx, which logs the URL of each request."""
    headers = {"Content-Type": "application/json", "User-Agent": "hideflow"}
    for delay in DELAYS:
        time.sleep(delay)
        try:
            request = Request(webhook_url(notify), json.dumps(body).encode(), headers)
            build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
        except InputError as error:
            return str(error)
        except HTTPError as error:
            fault = f"status {error.code}"
        except Exception as error:  # Its message may quote the URL.
            fault = type(error).__name__
        else:
            return None
    return f"The webhook in {notify.webhook_env} was not notified ({fault})."


class _NoRedirects(HTTPRedirectHandler):
    """Following one would drop the body, and look like success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None
