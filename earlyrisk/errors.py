"""The errors that users are shown without a traceback. Their messages never hold post text or secrets."""


class InputError(ValueError):
    """A file, option or record is wrong. The message says what, where and what to do. Exit status 2."""


class ServiceError(RuntimeError):
    """A server or a model failed, through no fault of the input. Exit status 1."""
