"""The participant's routes, as docs/http.md specifies them."""

from hmac import compare_digest

from flask import Blueprint, Response, abort, render_template, request, url_for
from pydantic import BaseModel

from listening_app.study import answers, enrolment, groups, headphones, withdrawal
from listening_app.study.errors import RequestError
from listening_app.study.screening import HEADPHONE_ATTEMPTS, HEADPHONE_TRIALS
from listening_app.study.versions import Version
from listening_app.web.context import app_context, send_clip
from listening_app.web.participant import schemas
from listening_app.web.participant.results import serialize_results
from listening_app.web.participant.serializers import JsonObject, serialize_listener

blueprint = Blueprint("participant", __name__)

LISTENER_PATH = "/api/listeners/<token>"
NUMBER = "<int(max=1000000):number>"
ATTEMPT = f"<int(min=1, max={HEADPHONE_ATTEMPTS}):attempt>"


@blueprint.get("/")
def show_test_page() -> str:
    version, study_id = _select_version(request.args.get("language")), app_context.study.id
    return render_template(
        "test.html", title=version.shown["title"], study_id=study_id, language=version.language
    )


@blueprint.get("/api/study")
def get_study() -> JsonObject:
    version = _select_version(request.args.get("language"))
    group, error = _find_group(version, request.args.get("group"))
    is_open = enrolment.is_enrolment_open(app_context.study, app_context.settings, group)
    return version.shown | {"version": version.id, "open": is_open, "group_link_valid": error is None}


@blueprint.post("/api/listeners")
def create_listener() -> tuple[JsonObject, int, dict[str, str]]:
    if not request.is_json:  # A cross-site form cannot send this content type.
        raise RequestError("invalid", "Send JSON, with Content-Type: application/json.")
    body = _parse_body(schemas.EnrolmentRequest)
    if not body.consent or body.adult is False:
        raise RequestError("invalid", "Only adults who consent can take part.")
    version = _select_version(body.language)
    group, error = _find_group(version, body.group)
    if body.preview:
        if not compare_digest(
            body.preview.encode(), app_context.authenticator.compute_preview_key().encode()
        ):
            raise RequestError("forbidden", "This preview link is not valid. Open it from the console again.")
    elif not error and not enrolment.is_enrolment_open(app_context.study, app_context.settings, group):
        error = RequestError("closed", "This study is not taking new listeners.")
    if not error and body.version not in (None, version.id):
        error = RequestError("changed", "The study's texts have changed. Please read them again.")
    token = enrolment.enrol_listener(
        app_context.study,
        version,
        error=error,
        adult=bool(body.adult),
        key=body.key,
        recruiter=body.recruiter,
        group=group,
        preview=bool(body.preview),
    )
    return get_listener(token), 201, {"Location": url_for(".get_listener", token=token)}


@blueprint.get(LISTENER_PATH)
def get_listener(token: str) -> JsonObject:
    return serialize_listener(_find_listener(token))


@blueprint.delete(LISTENER_PATH)
def delete_listener(token: str) -> JsonObject:
    withdrawal.withdraw_listener(app_context.study, _find_listener(token, allow_limited=False).row.id)
    return {"withdrawn": True}


@blueprint.put(f"{LISTENER_PATH}/trials/{NUMBER}")
def put_answer(token: str, number: int) -> JsonObject:
    answers.store_answer(app_context.study, token, number, _parse_body(answers.Answer))
    return {"stored": True}


@blueprint.get(f"{LISTENER_PATH}/trials/{NUMBER}/audio")
def get_trial_audio(token: str, number: int) -> Response:
    return send_clip(answers.get_trial_clip(app_context.study, token, number))


@blueprint.get(f"{LISTENER_PATH}/<any(practice, volume):role>/{NUMBER}/audio")
def get_unscored_audio(token: str, role: str, number: int) -> Response:
    study, listener = app_context.study, _find_listener(token)
    clips = answers.list_practice_clips(study, listener) if role == "practice" else study.list_clips(role)
    return send_clip(clips[number - 1]) if 1 <= number <= len(clips) else abort(404)


@blueprint.put(f"{LISTENER_PATH}/attention/{NUMBER}")
def put_attention_response(token: str, number: int) -> JsonObject:
    listener, body = _find_listener(token), _parse_body(schemas.AttentionRequest)
    answers.store_attention(app_context.study, listener, number, body.response)
    return {"stored": True}


@blueprint.put(f"{LISTENER_PATH}/questionnaire")
def put_questionnaire(token: str) -> JsonObject:
    listener, body = _find_listener(token), _parse_body(schemas.QuestionnaireRequest)
    answers.store_questionnaire(app_context.study, listener, body.answers)
    return {"stored": True}


@blueprint.put(f"{LISTENER_PATH}/headphones/{NUMBER}")
def put_headphone_attempt(token: str, number: int) -> JsonObject:
    listener, body = _find_listener(token), _parse_body(schemas.HeadphoneRequest)
    return {"passed": headphones.store_attempt(app_context.study, listener, number, body.answers)}


@blueprint.get(f"{LISTENER_PATH}/headphones/{ATTEMPT}/<int(min=1, max={HEADPHONE_TRIALS}):number>/audio")
def get_headphone_audio(token: str, attempt: int, number: int) -> Response:
    audio = headphones.render_trial_audio(_find_listener(token).row.seed, attempt, number)
    return Response(audio, mimetype="audio/wav")


@blueprint.get(f"{LISTENER_PATH}/headphones/example/audio")
def get_headphone_example(token: str) -> Response:
    _find_listener(token)
    return Response(headphones.render_example_audio(), mimetype="audio/wav")


@blueprint.get(f"{LISTENER_PATH}/results")
def get_results(token: str) -> JsonObject:
    listener = _find_listener(token, allow_limited=False)
    trials = answers.list_trials(app_context.study, listener.row.id)
    if not (app_context.settings.show_results and answers.is_complete(trials)):
        raise RequestError("forbidden", "Results are shown only at the end, in studies that allow it.")
    return serialize_results(listener, trials)


def _parse_body[Model: BaseModel](model: type[Model]) -> Model:
    return model.model_validate_json(request.get_data())


def _find_listener(token: str, *, allow_limited: bool = True) -> enrolment.Listener:
    listener = enrolment.find_listener(app_context.study, token)
    if listener.limited and not allow_limited:
        raise RequestError("forbidden", "This needs the listener's own link; a recruiter's id is not enough.")
    return listener


def _find_group(version: Version, key: str | None) -> tuple[str | None, RequestError | None]:
    """Return the group that has `key`, or the error. A listener who has enrolled already needs no key."""
    try:
        return groups.find_group(app_context.study, version.settings["groups"], key), None
    except RequestError as error:
        return None, error


def _select_version(language: str | None) -> Version:
    """Return the version for `language` if it is offered, else the best match for Accept-Language."""
    versions = app_context.configuration.get_current().versions
    if language in versions:
        return versions[language]
    return versions[request.accept_languages.best_match(versions, default=next(iter(versions)))]
