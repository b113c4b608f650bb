from collections.abc import Mapping


class TableError(ValueError):
    """Invalid table. The message names the file, the line and the remedy.

    `parameters` maps each parameter that would correct the error to a suggested value, or to None.
    """

    def __init__(self, message: str, *, parameters: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.parameters = parameters or {}
