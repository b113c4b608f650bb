"""The errors that are a user's to mend, whichever package raises them."""

from analysis.errors import TableError
from listening_app.errors import StudyError
from ser_engine.errors import EngineError

USER_ERRORS = (StudyError, TableError, EngineError)
