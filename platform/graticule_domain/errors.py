class Refusal(Exception):
    """A request or a file cannot be used. The message is for users: it names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
