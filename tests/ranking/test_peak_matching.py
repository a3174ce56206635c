import numpy as np
import pytest
from scipy.stats import rankdata

from wold_index.descriptors import PEAK
from wold_index.ranking.harmonic import peak_distances, peak_similarities
from wold_index.ranking.joint_order import joint_order, order_numbers, wold_order


def peak_set(frequencies, magnitudes):
    """Frequencies are complex, fx + i·fy, in samples of a 128-point transform."""
    peaks, used = np.zeros(10, PEAK), slice(len(magnitudes))
    peaks["fx"][used], peaks["fy"][used] = np.real(frequencies) / 128, np.imag(frequencies) / 128
    peaks["magnitude"][used] = magnitudes
    return peaks


def random_sets(count, seed=0):
    rng = np.random.default_rng(seed)
    return np.array(
        [
            peak_set(rng.uniform(0, 12, n) + 1j * rng.uniform(-12, 12, n), rng.uniform(1, 30, n))
            for n in rng.integers(0, 11, count)
        ]
    )


def equation_6(query, other):
    total = 0.0
    for sx, sy, m_p in query[query["magnitude"] > 0].tolist():
        for rx, ry, m_t in other.tolist():
            offsets = [128 * np.array([sign * rx - sx, sign * ry - sy]) for sign in (1, -1)]
            offset = min(offsets, key=np.linalg.norm)
            weight = np.exp(-(offset @ offset) / (2 * 5)) * (np.abs(offset).max() < 2.5)
            total += m_p * weight * m_p * m_t / (m_p + m_t) ** 2
    return total


LATTICE = np.array([10, 14j, 10 + 14j, 20, 10 - 14j]), [30, 22, 9, 7, 5]


def test_similarity_is_equation_6():
    sets = random_sets(40)
    for query in sets[:6]:
        expected = [equation_6(query, other) for other in sets]
        np.testing.assert_allclose(peak_similarities(query, sets), expected, rtol=1e-4)


def test_the_mask_is_figure_7_of_the_paper():
    shifted = [peak_set([20 + dx + dy * 1j], [4]) for dy in range(3) for dx in range(4)]
    mask = peak_similarities(peak_set([20], [4]), np.array(shifted)).reshape(3, 4)
    figure = [[1.0, 0.9, 0.7, 0], [0.9, 0.8, 0.6, 0], [0.7, 0.6, 0.4, 0]]
    np.testing.assert_allclose(mask, figure, atol=0.05)


@pytest.mark.parametrize("angle", [25, 90, 140])
def test_a_turned_set_matches_once_turned_or_aligned(angle):
    query = peak_set(*LATTICE)
    turned = peak_set(LATTICE[0] * np.exp(-1j * np.radians(angle)), LATTICE[1])[None]  # y is down
    assert peak_distances(query, turned)[0] > 0.9
    assert peak_distances(query, turned, angle)[0] < 1e-5
    assert peak_distances(query, turned, align=True)[0] < 1e-5


def test_distances_run_from_equal_to_unrelated():
    query, none = peak_set(*LATTICE), peak_set([], [])
    sets = np.array([query, peak_set(LATTICE[0][:1], [30]), peak_set([50j], [9]), none])
    np.testing.assert_allclose(peak_distances(query, sets), [0, 43 / 73, 1, 1], atol=1e-5)
    assert peak_distances(none, sets, align=True).tolist() == [1, 1, 1, 0]
    assert peak_distances(query, sets[:0]).shape == (0,)


def test_peaks_may_be_a_field_of_read_only_records():
    sets = random_sets(9)
    records = np.zeros(9, [("before", np.uint8), ("peaks", PEAK, 10)])
    records["peaks"] = sets
    records.flags.writeable = False
    actual = peak_similarities(records[0]["peaks"], records["peaks"])
    np.testing.assert_array_equal(actual, peak_similarities(sets[0], sets))


def test_equal_scores_share_an_order_number():
    assert order_numbers(np.array([0.5, 0.1, 0.5, 0.9, 0.1])).tolist() == [3, 1, 3, 5, 1]


@pytest.mark.parametrize("posterior", [0.0, 0.3, 1.0])
def test_the_joint_order_weighs_the_two_orders_by_the_posterior(posterior):
    sets, distances = random_sets(60), np.random.default_rng(1).integers(0, 20, 60)
    similarities = peak_similarities(sets[0], sets, align=True)
    harmonic, random = rankdata(-similarities, "min"), rankdata(distances, "min")
    expected = harmonic * posterior + random * (1 - posterior)
    np.testing.assert_allclose(joint_order(similarities, distances, posterior), expected)
    np.testing.assert_allclose(wold_order(sets[0], sets, distances, posterior), expected)
