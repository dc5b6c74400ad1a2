"""Stopping a body in its tracks."""


class Halt(BaseException):
    """Unwinds a body whose run has blocked or left memory. Catching it changes nothing."""
