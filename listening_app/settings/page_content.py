"""Build the participant page's content for each language: texts, labels and questions."""

import math
from statistics import fmean

from markdown_it import MarkdownIt

from listening_app.settings import scales
from listening_app.settings.model import Settings
from listening_app.settings.wording import (
    Content,
    get_choice,
    read_built_in_wording,
    resolve_scale_texts,
    resolve_wording,
)
from listening_app.storage.schema import UNDECIDED
from listening_app.storage.study_directory import Study

MAX_TEXT_ANSWER_LENGTH = 200
AGE_QUESTION = {"kind": "number", "min": 18, "max": 120}
SECONDS_PER_ANSWER, SECONDS_PER_RATING = 4, 3
PREPARATION_MINUTES, HEADPHONE_CHECK_MINUTES = 3, 2
QUESTION_BY_FLAG = {"knows_language": "corpus_language"}
PAGE_SETTINGS = {"title", "contact", "replays", "confidence", "show_results", "shared_computer"}

# An indented paragraph, as pasted from a word processor, must not become a code block.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("code")


def build_page_content(study: Study, settings: Settings) -> dict[str, Content]:
    """Build the JSON that the participant's page renders.

    Parameters
    ----------
    study : Study
        Supplies the clips, the emotions and any language files.
    settings : Settings
        The contents of study.toml, in which `consistency.list_violations` finds nothing.

    Returns
    -------
    dict of str to dict
        The content for each code in `settings.languages`. A question has ``required=True`` if it is in
        `settings.required_questions`, or a flag in `settings.exclude` depends on it.
    """
    wordings = {language: resolve_wording(study, settings, language) for language in settings.languages}
    languages = [{"code": language, "name": wording["name"]} for language, wording in wordings.items()]
    return {
        language: {"language": language, "languages": languages}
        | _build_content(study, settings, wording, language)
        for language, wording in wordings.items()
    }


def add_missing_wording(content: Content) -> Content:
    """Return `content`, stored by any release, with `scales` and each `[page]` key that it lacks."""
    messages = read_built_in_wording("en")["page"] | read_built_in_wording(content["language"]).get(
        "page", {}
    )
    messages |= content["wording"]
    return content | {"wording": messages, "scales": scales.get_scales(content)}


def build_placeholders(study: Study, settings: Settings, wording: Content) -> dict[str, str]:
    """Return the text that replaces each {placeholder} in the texts of `wording`."""
    clip_count, scale_count = study.list_size + settings.retest, settings.confidence + len(settings.scales)
    applies_by_key = {"procedure_ratings": bool(scale_count), "procedure_altered": study.has_conditions}
    return {
        "clips": str(clip_count),
        "minutes": str(_estimate_minutes(study, settings, clip_count, scale_count)),
        "procedure": " ".join(wording["page"][key] for key, applies in applies_by_key.items() if applies),
        "group": wording["page"]["group_stored"] if settings.groups else "",
    }


def render_text(markdown: str, placeholders: dict[str, str]) -> str:
    """Return `markdown` as HTML, with `placeholders` filled in and any HTML in it escaped."""
    for name, value in placeholders.items():
        markdown = markdown.replace(f"{{{name}}}", value)
    return _markdown.render(markdown)


def list_consent_notes(consent: str, placeholders: dict[str, str]) -> list[str]:
    """Return a note for each of {procedure} and {group} that applies but is not in the text `consent`."""
    return [
        f"has no {{{name}}}. Add that placeholder, unless the text says this in other words: {sentence}"
        for name in ("procedure", "group")
        if (sentence := placeholders[name]) and f"{{{name}}}" not in consent
    ]


def _build_content(study: Study, settings: Settings, wording: Content, language: str) -> Content:
    placeholders = build_placeholders(study, settings, wording)
    scale_contents = [scales.build_confidence_scale(wording["page"])] * settings.confidence
    for name, scale in settings.scales.items():
        texts = resolve_scale_texts(study, settings, language, name)
        scale_contents.append(scales.build_scale(name, scale, texts))
    return {
        "id": study.id,
        "synthetic": study.synthetic,
        "clips": study.list_size + settings.retest,
        "direction": wording.get("direction", "ltr"),
        "wording": wording["page"],
        "texts": {name: render_text(text, placeholders) for name, text in wording["texts"].items()},
        "labels": {code: get_choice(wording, code) for code in [*study.emotions, UNDECIDED]},
        "questions": [_build_question(settings, wording, name) for name in settings.questionnaire],
        "scales": scale_contents,
    } | settings.model_dump(include=PAGE_SETTINGS)


def _estimate_minutes(study: Study, settings: Settings, trial_count: int, scale_count: int) -> int:
    """Estimate the duration of the test, for the cell with the longest stimuli."""
    clip_seconds = max(
        fmean(study.clips[clip_id].seconds for clip_id in cell.clip_ids) for cell in study.cells.values()
    )
    trial_seconds = clip_seconds + SECONDS_PER_ANSWER + SECONDS_PER_RATING * scale_count
    preparation_minutes = PREPARATION_MINUTES + HEADPHONE_CHECK_MINUTES * settings.headphone_check
    return math.ceil(trial_count * trial_seconds / 60) + preparation_minutes


def _build_question(settings: Settings, wording: Content, question_id: str) -> Content:
    question = wording["questions"][question_id]
    spoken_language = settings.spoken_language or "unknown"
    language_name = wording["spoken_languages"].get(spoken_language.lower(), spoken_language)
    options = [{"value": value, "label": label} for value, label in question.get("options", {}).items()]
    return {
        "id": question_id,
        "label": question["label"].replace("{language}", language_name),
        "kind": "choice" if options else "text",
        "options": options,
        "max_length": MAX_TEXT_ANSWER_LENGTH,
        "required": question_id
        in (*settings.required_questions, *map(QUESTION_BY_FLAG.get, settings.exclude)),
    } | (AGE_QUESTION if question_id == "age" and not options else {})
