"""The errors that users are shown without a traceback. Their messages never hold post text or secrets."""


class InputError(ValueError):
    """A file, option or record is wrong. The message says what, where and what to do. Exit status 2."""


class ServiceError(RuntimeError):
    """A server or a model failed, through no fault of the input. Exit status 1."""


class OutageError(ServiceError):
    """A server does not answer. Waiting may cure it."""

    def __init__(self, server: str, cause: str) -> None:
        super().__init__(f"{server} does not answer ({cause})")
        self.server = server
