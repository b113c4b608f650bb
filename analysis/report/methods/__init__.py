"""The methods section of a paper, with this study's numbers. It states only what the sources record."""

from collections.abc import Iterable, Sequence

from analysis.report.context import ReportContext
from analysis.report.methods import participants, procedure, statistical_analysis, stimuli, systems
from analysis.report.rendering.references import Corpus


def build_methods(
    context: ReportContext, analysis_texts: Sequence[str] = (), corpora: Sequence[Corpus] = ()
) -> dict[str, list[str]]:
    """Return the paragraphs of the methods by heading, without the headings that have none.

    `analysis_texts` are further paragraphs on the analysis, and `corpora` are those of the clips.
    """
    parts: dict[str, list[Iterable[str]]] = {
        "Participants": [participants.describe_participants(context)],
        "Stimuli": [stimuli.describe_clips(context, corpora), stimuli.describe_conditions(context)],
        "Procedure": [*procedure.describe_procedures(context), procedure.describe_answers(context)],
        "Systems": [systems.describe_systems(context), systems.describe_training(context)],
        "Analysis": [
            statistical_analysis.describe_accuracy(context),
            statistical_analysis.describe_likeness(context),
            statistical_analysis.describe_agreement(context),
            statistical_analysis.describe_contrasts(context),
            *([text] for text in analysis_texts),
            statistical_analysis.describe_intervals(context),
        ],
    }
    paragraphs = {name: [*filter(None, map(" ".join, items))] for name, items in parts.items()}
    return {name: texts for name, texts in paragraphs.items() if texts}
