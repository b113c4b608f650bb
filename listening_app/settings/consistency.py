"""Check settings against one another, the study's clips and wording, and what listeners have fixed."""

import json
from collections.abc import Iterator

from listening_app.settings import wording
from listening_app.settings.locks import Locks
from listening_app.settings.model import Settings, Wording
from listening_app.settings.scales import TEXT_KEYS, get_range
from listening_app.settings.violations import MAX_LISTED_VIOLATIONS, Violation
from listening_app.storage.schema import UNDECIDED
from listening_app.storage.study_directory import Study


class UnaskedQuestion(Violation):
    """A question that study.toml defines, but does not list in `questionnaire`."""


def list_violations(study: Study, settings: Settings, locks: Locks) -> list[Violation]:
    """List what keeps `settings` from being served.

    Parameters
    ----------
    study : Study
        Supplies the clips, the emotions and any language files. An invalid one raises `StudyError`.
    settings : Settings
        The contents of study.toml.
    locks : Locks
        What cannot change.

    Returns
    -------
    list of Violation
        At most `MAX_LISTED_VIOLATIONS`; empty if the settings are valid.
    """
    known_languages = wording.list_languages(study, settings)
    violations = [
        *_check_rules(study, settings),
        *_check_locks(study, settings, locks),
        *_check_languages(study, settings, known_languages),
    ]
    if set(settings.languages) <= set(known_languages):
        violations += [*_check_questions(study, settings), *_check_scales(study, settings)]
    return list(dict.fromkeys(violations))[:MAX_LISTED_VIOLATIONS]


def list_unasked_questions(settings: Settings) -> dict[str, str]:
    """Return a language that defines it, for each question id in study.toml that is not asked."""
    return {
        question_id: language
        for language, overrides in settings.wording.items()
        for question_id in overrides.questions
        if question_id not in settings.questionnaire
    }


def get_max_retest(list_size: int) -> int:
    """Return the largest `retest` for a list of `list_size` stimuli."""
    return list_size // 2


def _check_rules(study: Study, settings: Settings) -> Iterator[Violation]:
    if "knows_language" in settings.exclude and "corpus_language" not in settings.questionnaire:
        yield Violation(
            ("exclude",),
            "The rule on knowing the recordings' language depends on a question that is not asked. "
            "Ask that question, or remove the rule.",
            'Add "corpus_language" to questionnaire, or remove "knows_language" here.',
        )
    if settings.retest > (max_retest := get_max_retest(study.list_size)):
        yield Violation(
            ("retest",),
            f"This is more than half of each listener's {study.list_size} stimuli. "
            f"Give at most {max_retest}.",
            excerpt=str(settings.retest),
        )
    for question_id in settings.required_questions:
        if question_id not in settings.questionnaire:
            hint = "Add it to questionnaire, or remove it."
            yield Violation(("required_questions",), f'"{question_id}" is not asked.', hint)


def _check_locks(study: Study, settings: Settings, locks: Locks) -> Iterator[Violation]:
    if locks.needs_contact and not settings.contact:
        yield Violation(
            ("contact",),
            "The contact is empty. To serve beyond this computer, say who runs the study and how "
            "participants can reach them.",
        )
    comparisons = {("cant_decide",): (locks.cant_decide, settings.cant_decide)} | {
        ("wording", language, "choices"): (
            locks.choices.get(language),
            wording.read_custom_wording(study, settings, language).get("choices", {}),
        )
        for language in settings.languages
    }
    for location, (old_value, new_value) in comparisons.items():
        if old_value not in (None, new_value):
            old_text = json.dumps(old_value, ensure_ascii=False) if old_value != {} else "not set"
            yield Violation(
                location,
                "This cannot change, since listeners have enrolled and all need the same choices.",
                f"Restore it (it was {old_text}), or make a new study.",
            )
    for name, scale in settings.scales.items():
        if (old_scale := locks.scales.get(name)) and (old_scale["min"], old_scale["max"]) != get_range(scale):
            is_slider, step_count = old_scale["kind"] == "slider", old_scale["max"]
            old_text = "slider = true" if is_slider else f"steps = {step_count}"
            yield Violation(
                ("scales", name),
                "Its range cannot change, since listeners have enrolled with "
                + ("a slider." if is_slider else f"{step_count} steps."),
                f"Restore {old_text}, or give the new scale another name.",
            )
    for name in locks.groups:
        if name not in settings.groups:
            yield Violation(
                ("groups",),
                f'"{name}" is missing, and listeners have joined it. '
                "Restore it: a group with members cannot be renamed or removed.",
            )


def _check_languages(study: Study, settings: Settings, known_languages: list[str]) -> Iterator[Violation]:
    """Require a custom consent text in all languages or none, so that nobody agrees to an unapproved one."""
    with_consent = [language for language, overrides in settings.wording.items() if overrides.texts.consent]
    known_choices = (*study.emotions, *wording.read_built_in_wording("en")["choices"])
    for language in settings.languages:
        if language not in known_languages:
            yield Violation(
                ("languages",),
                f'There is no language "{language}".',
                f"Use {', '.join(known_languages)}, or translate {wording.BUILT_IN_LANGUAGES / 'en.toml'} "
                f"and save it as {study.directory / 'languages' / f'{language}.toml'}.",
            )
            continue
        for code in settings.wording.get(language, Wording()).choices:
            if code not in known_choices:
                hint = f"Use one of {', '.join([*study.emotions, UNDECIDED])}."
                yield Violation(("wording", language, "choices", code), "This is not a choice here.", hint)
        texts = wording.read_custom_wording(study, settings, language).get("texts", {})
        if with_consent and "consent" not in texts:
            name = wording.resolve_wording(study, settings, with_consent[0])["name"]
            yield Violation(
                ("wording", language, "texts", "consent"),
                f"Your own consent text is missing in this language, though there is one in {name}. "
                "Add its translation, or offer only the languages that have one.",
            )


def _check_questions(study: Study, settings: Settings) -> Iterator[Violation]:
    for question_id, language in list_unasked_questions(settings).items():
        yield UnaskedQuestion(
            ("wording", language, "questions", question_id),
            "This question is defined but never asked.",
            f'To ask it, add "{question_id}" to the list questionnaire. Otherwise delete it, or put # '
            "before each of its lines.",
        )
    questions = {
        language: wording.resolve_wording(study, settings, language)["questions"]
        for language in settings.languages
    }
    for question_id in settings.questionnaire:
        first_options = questions[settings.languages[0]].get(question_id, {}).get("options", {})
        for language, known_questions in questions.items():
            if not (question := known_questions.get(question_id, {})).get("label"):
                yield Violation(
                    ("questionnaire",),
                    f'There is no question "{question_id}".',
                    f"Use one of {', '.join(known_questions)}, or give it a label under "
                    f"[wording.{language}.questions].",
                )
                break
            if question.get("options", {}).keys() != first_options.keys():
                yield Violation(
                    ("wording", language, "questions", question_id, "options"),
                    "The options differ between languages.",
                    "Use the same keys in each, and translate only what is in quotes.",
                )


def _check_scales(study: Study, settings: Settings) -> Iterator[Violation]:
    example = ", ".join(f'{code} = "..."' for code in settings.languages)
    for name, scale in settings.scales.items():
        for language in settings.languages:
            texts = wording.resolve_scale_texts(study, settings, language, name)
            for key in (key for key in TEXT_KEYS if not texts[key]):
                if getattr(scale, key):
                    hint = f"Give one for each language on offer: {key} = {{ {example} }}."
                    yield Violation(("scales", name, key, language), "This translation is missing.", hint)
                else:
                    hint = "Give question, low and high; only intensity and naturalness come worded."
                    yield Violation(("scales", name, key), "This text is missing.", hint)
