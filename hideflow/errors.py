"""The failures that a user is meant to see. Their messages never hold a cell value."""


class HideflowError(Exception):
    """A failure with a message for the user."""

    exit_code = 1


class InputError(HideflowError, ValueError):
    """The policy or the data is wrong, so trying again cannot help."""

    exit_code = 2


class BlockedError(HideflowError):
    """A gate refused the release."""

    exit_code = 3
