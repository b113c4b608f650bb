import numba
import numpy as np
import pytest

from ser_engine.simd import lanes, target


def test_exp2_matches_numpy():
    @numba.njit
    def apply_exp2(values):
        rows = lanes.view_rows(values)
        for index in range(len(values)):
            rows[index] = lanes.exp2(rows[index])

    values = np.linspace(-125, 127, 1000 * target.LANE_COUNT, dtype=np.float32).reshape(1000, -1)
    expected = np.exp2(values, dtype=float)
    apply_exp2(values)
    np.testing.assert_allclose(values, expected, rtol=3e-7)


@pytest.mark.parametrize(("setting", "expected"), [("+avx2,-avx512f,+fma", ["avx2", "fma"]), ("", [])])
def test_cpu_features_follow_numba_configuration(setting, expected, monkeypatch):
    monkeypatch.setattr(numba.config, "CPU_FEATURES", setting)
    assert target.list_cpu_features() == expected


def test_allocation_starts_on_a_cache_line():
    arrays = [target.allocate_aligned(size, 3) for size in range(1, 20)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
