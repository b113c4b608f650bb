"""The MFCC features computed with librosa: the tests' oracle and the benchmark's baseline."""

import librosa
import numpy as np
from scipy import stats


def apply_preemphasis(samples, rate):
    waveform = librosa.resample(samples, orig_sr=rate, target_sr=16000, fix=False)
    return librosa.effects.preemphasis(waveform, coef=0.97, zi=0)


def compute_mfcc(waveform):
    return librosa.feature.mfcc(
        y=waveform,
        sr=16000,
        n_mfcc=13,
        n_fft=512,
        win_length=400,
        hop_length=160,
        window="hamming",
        n_mels=26,
    )


def compute_reference_statistics(samples, rate):
    tracks = compute_mfcc(apply_preemphasis(samples, rate))
    statistics = [np.median, np.max, np.min, np.mean, np.std, stats.iqr, stats.skew, stats.kurtosis, np.ptp]
    return np.concatenate([statistic(tracks, axis=1) for statistic in statistics])


def compute_reference_frames(samples, rate):
    waveform = apply_preemphasis(samples, rate)
    energy = librosa.power_to_db(400 * librosa.feature.rms(y=waveform, frame_length=400, hop_length=160) ** 2)
    static = np.vstack([compute_mfcc(waveform)[1:], energy])
    deltas = librosa.feature.delta(static, mode="nearest")
    return np.vstack([static, deltas, librosa.feature.delta(deltas, mode="nearest")]).T
