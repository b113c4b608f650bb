"""The console's form that lets built-in systems label the clips."""

from flask import flash, request
from flask.typing import ResponseReturnValue

from listening_app.errors import StudyError
from listening_app.web.console.access import blueprint, redirect_to
from listening_app.web.context import app_context

# The keys of `ser_engine.systems.SYSTEMS`, which the server must not import. A test compares the two.
PAPER_SYSTEMS = {
    "auditory-bdt": "auditory features, tree of SVMs",
    "mfcc-ova": "MFCCs, one-versus-all SVMs",
    "mfcc-knn": "MFCCs, nearest neighbours",
    "hmm": "hidden Markov models",
    "hmm-background": "hidden Markov models with a background model",
}
BUILT_IN_SYSTEMS = PAPER_SYSTEMS | {
    "whisper": "Whisper's encoder, downloaded on first use",
    "listener-model": "Whisper's encoder, downloaded on first use and trained on listeners' votes",
}

blueprint.context_processor(lambda: {"built_in_systems": BUILT_IN_SYSTEMS, "paper_systems": PAPER_SYSTEMS})


@blueprint.post("/label")
def start_labelling() -> ResponseReturnValue:
    names = list(dict.fromkeys(request.form.getlist("system")))
    if not BUILT_IN_SYSTEMS.keys() >= set(names):  # `earbench label` would import any other name.
        raise StudyError("The console runs only built-in systems. For your own, use earbench label.")
    options = [f"--system={name}" for name in names]
    if request.form.get("votes") == "study" and "listener-model" in names:
        options.append(f"--votes={app_context.study.directory}")
    if not names:
        flash("Choose at least one system. Nothing was started.")
        return redirect_to(".show_overview")
    if not app_context.jobs.start_labelling(options):
        flash("Labelling is already running. To choose other systems, wait for it or stop it.", "success")
    return redirect_to(".show_overview", _anchor="systems")
