"""Prolific and SONA: the parameters of their links, and the completion code and URL."""

from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import BaseModel, StringConstraints, ValidationInfo, field_validator

from listening_app.settings.model import Settings

Parameter = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Recruiter(BaseModel):
    """The URL parameters of a recruiter's link: Prolific's three and SONA's `survey_code`."""

    PROLIFIC_PID: Parameter = ""
    STUDY_ID: Parameter = ""
    SESSION_ID: Parameter = ""
    survey_code: Parameter = ""

    @field_validator("*")
    @classmethod
    def _drop_placeholder(cls, value: str, field: ValidationInfo) -> str:
        # An unexpanded {{%PROLIFIC_PID%}} would give every participant the same identity.
        return "" if str(field.field_name).upper() in value else value

    @property
    def identity(self) -> str | None:
        """The id that is unique per participant, prefixed with its recruiter; None without one."""
        if self.PROLIFIC_PID:
            return f"prolific:{self.PROLIFIC_PID}"
        return f"sona:{self.survey_code}" if self.survey_code else None


def get_completion(settings: Settings, recruiter: dict[str, str] | None) -> dict[str, str]:
    """Return what a listener gets on completing the test.

    Parameters
    ----------
    settings : Settings
        Supplies `completion_code`, `completion_url` and `sona_url`.
    recruiter : dict of str to str, or None
        The `Recruiter` parameters stored at enrolment.

    Returns
    -------
    dict
        ``code`` and ``url``, either possibly empty. A SONA participant gets `sona_url` with their
        ``survey_code``, and no code.
    """
    survey_code = (recruiter or {}).get("survey_code")
    if not (survey_code and settings.sona_url):
        return {"code": settings.completion_code, "url": settings.completion_url}
    url = urlsplit(settings.sona_url)
    query = dict(parse_qsl(url.query)) | {"survey_code": survey_code}
    return {"code": "", "url": url._replace(query=urlencode(query)).geturl()}
