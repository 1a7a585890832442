"""Learning acoustic units. After Bai et al., algorithm 1, steps 4 to 7."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asc.base.arrays import Floats, Ints, run_starts
from asc.base.errors import AscError
from asc.base.progress import log, note, track
from asc.base.schema import Asm
from asc.hmm.model import Hmm, HmmSet
from asc.hmm.sequences import Sequences
from asc.hmm.topology import Topology, left_to_right
from asc.hmm.training import BaumWelch

STATES = 3

#: (segments, 2): each segment's unit and its number of frames.
Transcript = Ints


def runs_of(states: Ints) -> Transcript:
    starts = run_starts(states)
    return np.column_stack([states[starts], np.diff(starts, append=len(states))])


def frame_units(transcript: Transcript) -> Ints:
    return np.repeat(transcript[:, 0], transcript[:, 1])


def transcribe(units: HmmSet, frames: Floats, insertion_penalty: float) -> Transcript:
    """Viterbi over the unit loop. A clip too short for any unit gets the one that starts best."""
    penalty = np.log(len(units.hmms)) + insertion_penalty
    path = units.graph.best_path(units.gaussians.log_likelihoods(frames), penalty)
    entered = run_starts(path)
    # A unit may follow itself, so a segment starts wherever a first state is entered.
    starts = entered[path[entered] % STATES == 0]
    return np.column_stack([path[starts] // STATES, np.diff(starts, append=len(path))])


def learn_units(
    clips: Sequence[Floats],
    transcripts: Sequence[Transcript],
    trainer: BaumWelch,
    options: Asm,
    rng: np.random.Generator,
) -> HmmSet:
    """Units that die are dropped, and the others keep their order."""
    centre = np.mean([frames.mean(axis=0) for frames in clips], axis=0)
    previous: Sequence[Hmm] = []
    for number in track(range(1, options.rounds + 1), options.rounds, "rounds"):
        segments = _segments_of_units(clips, transcripts)
        alive = np.array(sorted(segments))
        hmms = []
        for unit in alive:
            start: Hmm | Topology = previous[unit] if previous else left_to_right(STATES)
            sequences = Sequences.of(segments[unit], centre)
            passes = options.passes * (1 if previous else 2)
            hmms.append(trainer.train(start, sequences, STATES * options.gaussians, passes, rng))
        units, previous = HmmSet(hmms), hmms

        new = [transcribe(units, frames, options.insertion_penalty) for frames in clips]
        pairs = zip(transcripts, new, strict=True)
        moved = sum((frame_units(old) != alive[frame_units(now)]).sum() for old, now in pairs)
        changed, transcripts = moved / sum(map(len, clips)), new
        log.info("round %d: %d units, %.2f%% of frames changed", number, len(hmms), 100 * changed)
        note("share of frames that changed unit", changed)
        if changed < options.settled:
            break
    note("units", len(previous))
    return HmmSet(previous)


def _segments_of_units(
    clips: Sequence[Floats], transcripts: Sequence[Transcript]
) -> dict[int, list[Floats]]:
    segments = defaultdict(list)
    for frames, transcript in zip(clips, transcripts, strict=True):
        first = 0
        for unit, length in transcript.tolist():
            if length >= STATES:
                segments[unit].append(frames[first : first + length])
            first += length
    if not segments:
        raise AscError(
            f"no unit lasts the {STATES} frames that its HMM needs: clips are too short."
        )
    return segments
