"""Build a study's cells: each list in each rotation of the conditions, with its practice clips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, cycle, groupby, islice, zip_longest

from listening_app.errors import StudyError
from listening_app.settings.model import MAX_PRACTICE_CLIPS
from listening_app.storage.study_directory import Cell, Clip

type _Stimuli = Mapping[str, Clip]  # Those of one source clip, by condition.


def build_cells(
    clips: Sequence[Clip],
    lists: Sequence[Sequence[str]],
    kinds: Mapping[str, str],
    *,
    between_conditions: bool = False,
) -> list[Cell]:
    """Rotate the conditions over each list as a Latin square.

    Over a list's rotations each clip occurs once in each condition. Within a rotation the counts of the
    conditions differ by one at most, overall and within each emotion.

    Parameters
    ----------
    clips : sequence of Clip
        The stimuli. Each test and practice clip must be there in every condition.
    lists : sequence of sequence of str
        The names of each list's clips. All lists have the same length.
    kinds : mapping of str to str
        The kind of each condition, such as "noise", by condition id and in the study's order.
    between_conditions : bool, default=False
        Whether rotation r presents the whole list, and the practice, in condition r alone.

    Returns
    -------
    cells : list of Cell
        One for each list and condition, with ids from 1.
    """
    sizes = {len(names) for names in lists} | {len(set(names)) for names in lists}
    if len(sizes) != 1:
        raise StudyError(f"lists must have equally many distinct clips; got sizes {sorted(sizes)}.")
    stimuli: dict[str, dict[str, dict[str, Clip]]] = defaultdict(lambda: defaultdict(dict))
    for clip in clips:
        stimuli[clip.role][clip.name][clip.condition] = clip
    conditions, cells = list(kinds), list[Cell]()
    sources = {name: by_condition[conditions[0]] for name, by_condition in stimuli["test"].items()}
    candidates = list(stimuli["practice"].values())
    candidates += [stimuli["test"][name] for name in _interleave_emotions(sources)]
    for list_number, names in enumerate(lists, 1):
        list_clips = [sources[name] for name in names]
        offsets = _assign_offsets(list_clips, 1 if between_conditions else len(conditions))
        practice = list(islice(_exclude_list(candidates, list_clips), max(MAX_PRACTICE_CLIPS, len(kinds))))
        for rotation, condition in enumerate(conditions):
            clip_ids = [
                stimuli["test"][name][conditions[(offsets[name] + rotation) % len(conditions)]].id
                for name in names
            ]
            cell_kinds = {condition: kinds[condition]} if between_conditions else kinds
            practice_ids = _select_practice(practice, cell_kinds)
            kind_count = len(set(cell_kinds.values()))
            cells.append(Cell(len(cells) + 1, list_number, rotation + 1, clip_ids, practice_ids, kind_count))
    return cells


def _assign_offsets(clips: Sequence[Clip], condition_count: int) -> dict[str, int]:
    """Return the index of each clip's condition in the first rotation, by name.

    One cycle over the clips, sorted by emotion, balances the conditions overall and within each emotion.
    Swaps within an emotion keep both, and are made while they reduce the sum of squared counts of each
    speaker in each condition.
    """
    clips = sorted(clips, key=lambda clip: (clip.truth, clip.speaker))
    offsets = {clip.name: index % condition_count for index, clip in enumerate(clips)}
    counts = Counter((clip.speaker, offsets[clip.name]) for clip in clips)
    emotion_groups = [list(group) for _, group in groupby(clips, lambda clip: clip.truth)]
    is_improving = condition_count > 1
    while is_improving:
        is_improving = False
        for a, b in chain.from_iterable(combinations(group, 2) for group in emotion_groups):
            i, j = offsets[a.name], offsets[b.name]
            if counts[a.speaker, i] - counts[a.speaker, j] + counts[b.speaker, j] - counts[b.speaker, i] > 2:
                counts.subtract([(a.speaker, i), (b.speaker, j)])
                counts.update([(a.speaker, j), (b.speaker, i)])
                offsets[a.name], offsets[b.name], is_improving = j, i, True
    return offsets


def _interleave_emotions(clips: Mapping[str, Clip]) -> list[str]:
    """Return the keys of `clips`, taking each emotion in turn."""
    names_by_emotion = defaultdict(list)
    for name, clip in clips.items():
        names_by_emotion[clip.truth].append(name)
    return list(filter(None, chain.from_iterable(zip_longest(*names_by_emotion.values()))))


def _exclude_list(candidates: Sequence[_Stimuli], list_clips: Sequence[Clip]) -> Iterator[_Stimuli]:
    """Yield the `candidates` that share neither a name nor a checksum with `list_clips`."""
    names, checksums = {clip.name for clip in list_clips}, {clip.sha256 for clip in list_clips}
    for stimuli in candidates:
        if not any(clip.name in names or clip.sha256 in checksums for clip in stimuli.values()):
            yield stimuli


def _select_practice(candidates: Sequence[_Stimuli], kinds: Mapping[str, str]) -> list[int]:
    """Return stimulus ids that take each kind in turn, and within a kind each level.

    A clip is repeated only if there are more kinds than `candidates`.
    """
    levels = [cycle([c for c in kinds if kinds[c] == kind]) for kind in dict.fromkeys(kinds.values())]
    count = max(len(levels), min(len(candidates), MAX_PRACTICE_CLIPS))
    pairs = islice(zip(cycle(candidates), cycle(levels)), count)
    return [stimuli[next(conditions)].id for stimuli, conditions in pairs]
