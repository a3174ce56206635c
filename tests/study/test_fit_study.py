import numpy as np
import pytest
from scipy import stats

import wold_index as wi
from tests.support import gammas, save_textures
from wold_index.errors import InvalidInputError
from wold_index.study import fit_study
from wold_index.study.distributions import Fits


def summary(study):
    return {row["subject"]: row for row in study.table.to_pylist()}


@pytest.mark.parametrize("amplitude", [1.5, 4, 50])
def test_fits_agree_with_scipy(amplitude):
    sample = stats.rice.rvs(amplitude, scale=3, size=20_000, random_state=0)
    fits = Fits.to(sample[None].astype(np.float32))
    assert (fits.amplitude[0], fits.noise[0]) == pytest.approx((3 * amplitude, 3), rel=0.04)
    models = {
        "rayleigh": stats.rayleigh(*stats.rayleigh.fit(sample, floc=0)),
        "rice": stats.rice(fits.amplitude[0] / fits.noise[0], scale=fits.noise[0]),
        "gaussian": stats.norm(*stats.norm.fit(sample)),
    }
    misfits = [stats.kstest(sample, model.cdf).statistic for model in models.values()]
    assert fits.misfits()[0] == pytest.approx(misfits, abs=0.01)
    for name, density in fits.densities(0, sample[:9]).items():
        assert density == pytest.approx(models[name].pdf(sample[:9]), rel=1e-4)
    odds = models["rayleigh"].logpdf(sample) - models["gaussian"].logpdf(sample)
    assert fits.log_odds[0] == pytest.approx(odds.mean(), abs=1e-5)


def test_noise_gives_rayleigh_outputs_and_a_wave_in_it_gives_rician_ones():
    grey = np.random.default_rng(0).normal(128, 15, (4, 128, 128))
    outputs = summary(study := fit_study(grey.astype(np.uint8)))["filter outputs"]
    assert outputs["fits"] == 120 and outputs["rayleigh_likelier"] > 0.8
    assert outputs["rayleigh"] < min(0.03, outputs["gaussian"])
    assert any("Rayleigh filter outputs: here that holds well" in note for note in study.notes)

    wave = 8 * np.cos(2 * np.pi * 51 / 128 * np.arange(128))
    rows = fit_study((grey + wave).astype(np.uint8)).tables["fits"].to_pylist()
    tuned = [row for row in rows if (row["frequency"], row["angle"]) == (0.4, 0)]
    assert len(tuned) == 4
    for row in tuned:
        assert row["rice"] < 0.02 and row["rayleigh"] > 0.06
        assert row["amplitude"] == pytest.approx(4, rel=0.1)


def test_vectors_are_fitted_by_dimension():
    gamma = gammas(3000)
    gamma[:, 7] = np.random.default_rng(0).normal(20, 2, 3000)
    gamma[:, 8] = 0
    rows = {row["filter"]: row for row in fit_study(gamma).tables["fits"].to_pylist()}
    assert 8 not in rows and rows[7]["gaussian"] < 0.03 < 0.3 < rows.pop(7)["rayleigh"]
    for row in rows.values():
        assert row["rayleigh"] < 0.03 and row["gamma"] == pytest.approx(3, rel=0.04)
    mean_std = np.hstack([gamma[:, :30].repeat(2, axis=1), gamma[:, 30:]])
    assert list(summary(fit_study(mean_std))) == ["γ dimensions", "μ dimensions", "σ dimensions"]


def test_the_mixture_is_the_indexs_own_and_lost_pictures_cost_only_the_outputs(tmp_path):
    folder = save_textures(tmp_path / "pictures")
    index = wi.Index.build(tmp_path / "index", folder, tile=64)
    study = fit_study(index, windows=12)
    assert summary(study)["filter outputs"]["fits"] == 12 * 30
    assert (
        tuple(study.tables["mixture"]["mean"].to_pylist())
        == index.snapshot.models.harmonicity.means
    )
    histogram = study.tables["harmonicity"].to_pydict()
    assert np.mean(histogram["observed"]) == pytest.approx(1)
    centre = np.average(histogram["energy_ratio"], weights=histogram["observed"])
    assert centre == pytest.approx(np.mean(index.scan()["energy_ratio"]), abs=0.0125)

    for path in folder.iterdir():
        path.unlink()
    blind = fit_study(index)
    assert list(summary(blind)) == ["γ dimensions"] and "has moved or changed" in blind.notes[1]


@pytest.mark.parametrize("source", [gammas(3), np.zeros((20, 32)), np.full((9, 32, 32), 7, "u1")])
def test_too_little_or_no_texture_is_refused(source):
    with pytest.raises(InvalidInputError, match="nothing to fit"):
        fit_study(source)
