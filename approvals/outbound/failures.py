class OutboundError(Exception):
    """A request got no usable reply. The message never holds the URL, which may be a secret."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotSent(OutboundError):
    """No byte of the request left this process."""


class Forbidden(NotSent):
    """The address is one that we do not call, so trying again will not help."""


class MayHaveArrived(OutboundError):
    """The receiver may have acted on the request."""
