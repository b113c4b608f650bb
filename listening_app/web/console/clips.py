"""The console's pages that play stimuli."""

from collections import Counter

from flask import Response, abort, render_template, request

from analysis.formatting import format_number, format_percent
from listening_app.storage.study_directory import Clip
from listening_app.study import overview, raters
from listening_app.web.console.access import blueprint
from listening_app.web.console.pagination import paginate_rows
from listening_app.web.context import app_context, send_clip

DISAGREEMENT_COUNT = 12
CLIP_FILTERS = ("name", "condition", "list", "role")

blueprint.add_app_template_filter(format_number)
blueprint.add_app_template_filter(format_percent)


@blueprint.get("/clips")
def show_clips() -> str:
    study = app_context.study
    filters = {key: value for key in CLIP_FILTERS if (value := request.args.get(key, "").strip())}
    clips = sorted(_filter_clips(filters), key=lambda clip: (clip.truth, clip.name))
    page, counts = paginate_rows(clips), overview.count_responses(study)
    clip_ids = [clip.id for clip in page["rows"]]
    return render_template(
        "console/clips.html",
        filters=filters,
        clip_count=len(clips),
        response_counts={
            clip_id: +Counter({response: int(values[clip_id]) for response, values in counts.items()})
            for clip_id in clip_ids
        },
        systems=raters.get_system_responses(study, clip_ids),
        **page,
    )


@blueprint.get("/clips/<int:clip_id>")
def show_clip(clip_id: int) -> str:
    study = app_context.study
    clip = study.clips.get(clip_id) or abort(404)
    return render_template(
        "console/clip.html",
        clip=clip,
        list_numbers=sorted({cell.list_number for cell in study.cells.values() if clip.id in cell.clip_ids}),
        versions=[other for other in study.list_clips(clip.role) if other.name == clip.name],
        **paginate_rows(overview.list_clip_responses(study, clip)),
    )


@blueprint.get("/clips/<int:clip_id>/audio")
def get_clip_audio(clip_id: int) -> Response:
    return send_clip(app_context.study.clips.get(clip_id) or abort(404))


@blueprint.get("/disagreements")
def show_disagreements() -> str:
    from listening_app.web.likeness import list_disagreements

    study = app_context.study
    system_names = overview.list_system_names(study)
    system = request.args.get("system", next(iter(system_names), None))
    if system is not None and system not in system_names:
        abort(404)
    counts, listener_count = overview.count_votes(study, app_context.settings)
    return render_template(
        "console/disagreements.html",
        system_names=system_names,
        system=system,
        listener_count=listener_count,
        disagreements=list_disagreements(study, counts, system, DISAGREEMENT_COUNT) if system else [],
    )


def _filter_clips(filters: dict[str, str]) -> list[Clip]:
    """Return the stimuli that match `filters`. `name` matches any part of a name; `role` defaults to test."""
    study, role = app_context.study, filters.get("role", "test")
    clips = [clip for clip in study.clips.values() if clip.role == role]
    if name := filters.get("name", "").casefold():
        clips = [clip for clip in clips if name in clip.name.casefold()]
    if condition := filters.get("condition"):
        clips = [clip for clip in clips if clip.condition == condition]
    if number := filters.get("list"):
        cells = [cell for cell in study.cells.values() if str(cell.list_number) == number]
        clip_ids = {clip_id for cell in cells for clip_id in cell.clip_ids}
        clips = [clip for clip in clips if clip.id in clip_ids]
    return clips
