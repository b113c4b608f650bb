from collections.abc import Mapping


class StudyError(ValueError):
    """Invalid input to a study or a workflow. The message names the file, the location and the remedy.

    `parameters` maps each parameter that would correct the error to a suggested value, or to None.
    """

    def __init__(self, message: str, *, parameters: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.parameters = parameters or {}


class StorageError(StudyError):
    """A file of an open study was moved, replaced or modified, so the operation was not acknowledged."""
