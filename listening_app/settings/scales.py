"""Rating scales: their tables in study.toml, and their form in a version's page content."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field, StringConstraints, TypeAdapter, field_validator, model_validator

from listening_app.settings.toml_files import TomlTable

CONFIDENCE = "confidence"
CONFIDENCE_STEPS = 5
DEFAULT_STEPS, MAX_STEPS = 5, 11
SLIDER_RANGE = (0, 100)
MAX_TEXT_LENGTH = 200
TEXT_KEYS = ("question", "low", "high")

Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT_LENGTH)]
TextByLanguage = dict[Annotated[str, StringConstraints(to_lower=True)], Text]
_TEXT: TypeAdapter[str] = TypeAdapter(Text, config=TomlTable.model_config)
_TEXT_BY_LANGUAGE = TypeAdapter(TextByLanguage, config=TomlTable.model_config)


class ScaleContent(TypedDict):
    """A scale as the page shows it. A rating is an integer from `min` to `max`, inclusive."""

    name: str
    kind: Literal["steps", "slider"]
    min: int
    max: int
    question: str
    low: str
    high: str
    labels: list[str]  # One for each step, or empty if only the ends are labelled.


class ScaleWording(TomlTable):
    """A `[scales.NAME]` table of a language file."""

    question: Text | None = None
    low: Text | None = None
    high: Text | None = None


class Scale(TomlTable):
    """A `[scales.NAME]` table of study.toml. A text without a language is in the study's first language."""

    steps: int | None = Field(default=None, ge=2, le=MAX_STEPS)
    slider: bool = False
    question: Text | TextByLanguage | None = None
    low: Text | TextByLanguage | None = None
    high: Text | TextByLanguage | None = None

    @field_validator(*TEXT_KEYS, mode="before")
    @classmethod
    def _check_text(cls, value: object) -> object:
        """Validate against one member of the union, which would report an error for each member."""
        if value is not None:
            (_TEXT_BY_LANGUAGE if isinstance(value, dict) else _TEXT).validate_python(value)
        return value

    @model_validator(mode="after")
    def _check_steps_or_slider(self) -> Scale:
        if self.slider and self.steps:
            raise ValueError("Give either steps or slider = true.")
        return self

    def get_texts(self, key: str, first_language: str) -> dict[str, str]:
        """Return the texts for `key`, one of `TEXT_KEYS`, by language code."""
        texts = getattr(self, key) or {}
        return {first_language: texts} if isinstance(texts, str) else texts


def get_range(scale: Scale) -> tuple[int, int]:
    """Return the lowest and the highest rating on `scale`."""
    return SLIDER_RANGE if scale.slider else (1, scale.steps or DEFAULT_STEPS)


def build_scale(name: str, scale: Scale, texts: dict[str, str]) -> ScaleContent:
    """Return the page content of `scale`, with the `texts` for `TEXT_KEYS` in one language."""
    minimum, maximum = get_range(scale)
    return ScaleContent(
        name=name,
        kind="slider" if scale.slider else "steps",
        min=minimum,
        max=maximum,
        question=texts["question"],
        low=texts["low"],
        high=texts["high"],
        labels=[],
    )


def build_confidence_scale(messages: dict[str, str]) -> ScaleContent:
    """Return the scale of ``confidence = true``, worded by the `messages` of a `[page]` table."""
    labels = [messages[f"{CONFIDENCE}_{step}"] for step in range(1, CONFIDENCE_STEPS + 1)]
    texts = {"question": messages[CONFIDENCE], "low": labels[0], "high": labels[-1]}
    return build_scale(CONFIDENCE, Scale(steps=CONFIDENCE_STEPS), texts) | {"labels": labels}


def get_scales(content: dict[str, Any]) -> list[ScaleContent]:
    """Return the scales of a version, in the order asked, with `CONFIDENCE` first if it is asked.

    Parameters
    ----------
    content : dict
        The version's page content (`versions.shown`), stored by any release.
    """
    if "scales" in content:
        return content["scales"]
    return [build_confidence_scale(content["wording"])] if content["confidence"] else []
