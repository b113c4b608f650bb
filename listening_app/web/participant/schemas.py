"""The JSON bodies that the API accepts, other than `study.answers.Answer`."""

from typing import Annotated

from pydantic import BaseModel, Field

from listening_app.study.recruiters import Recruiter
from listening_app.study.screening import HEADPHONE_TRIALS


class EnrolmentRequest(BaseModel, strict=True):
    consent: bool
    adult: bool | None = None
    key: str | None = Field(None, min_length=20, max_length=100)
    language: str | None = None
    version: str | None = None
    recruiter: Recruiter | None = None
    group: str | None = None
    preview: str | None = None


class AttentionRequest(BaseModel):
    response: str


class QuestionnaireRequest(BaseModel, coerce_numbers_to_str=True):
    answers: dict[str, str]


class HeadphoneRequest(BaseModel):
    answers: list[Annotated[int, Field(ge=1, le=3)]] = Field(
        min_length=HEADPHONE_TRIALS, max_length=HEADPHONE_TRIALS
    )
