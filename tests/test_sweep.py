from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import distance, read_rows, sinogram

from ctridge import load_scan, reconstruct, sweep
from ctridge.figures import canvas, curves, grid
from ctridge.figures.window import preview
from ctridge.simulate.scans import simulate_scan

HEADER = "method,views,center,tau,sigma,iterations,estimated_error,noise,sharpness,rmse,psnr,ssim,best"


def test_the_default_sweep(run):
    outcome = run("sweep")
    folder = Path("sample_sweep")
    rows = read_rows(folder / "results.csv")
    assert sorted(path.name for path in folder.iterdir()) == ["curves.png", "grid.png", "panels.tif", "results.csv"]
    assert ",".join(rows[0]) == HEADER
    assert [row["tau"] for row in rows[:6]] == ["0", "1", "10", "100", "1000", "10000"]
    assert [row["sigma"] for row in rows] == [""] * 6 + ["1", "2", "3", "5", "7"]
    assert [(row["tau"], row["sigma"]) for row in rows if row["best"]] == [("100", ""), ("0", "2")]
    assert tifffile.imread(folder / "panels.tif").shape == (11, 195, 195)
    assert "built-in sample at 64 views" in outcome.stderr
    assert "tau = 100 and the best filter is sigma = 2: ridge wins" in outcome.stdout.splitlines()[-1]


def test_each_panel_is_its_own_reconstruct():
    scan = load_scan()
    for panel in sweep(scan).panels:
        allowed = 2e-3 if panel.result.converged else 1e-2  # Unconverged at τ = 0, rounding errors grow.
        assert distance(panel.result.image, reconstruct(scan, **dict([panel.setting])).image) < allowed, panel.setting


def test_the_shared_pass_equals_one_lsqr_call_for_each_tau():
    scan = simulate_scan(64, 30, photons=1e4)
    shared, separate = (sweep(scan, [1, 10, 100, 1e4], [], projector=form).panels for form in ("matrix-free", "matrix"))
    for one, other in zip(shared, separate, strict=True):
        assert distance(one.result.image, other.result.image) < 2e-3
        assert one.estimated_error == pytest.approx(other.estimated_error, rel=1e-2)


def test_without_a_reference_the_verdict_is_the_same(run):
    sample = load_scan()
    np.save("sample.npy", -np.log(sample.frames.read([0])[:, 0] / 3000))
    outcome = run("sweep sample.npy --range 0 180 --angles 64 --size 195 -o out")
    rows = read_rows(Path("out/results.csv"))
    assert [(row["method"], row["tau"]) for row in rows if row["best"]] == [("ridge", "100"), ("gaussian", "0")]
    assert not any(row["psnr"] for row in rows)
    assert all(row["noise"] and row["sharpness"] for row in rows)
    assert "tau = 100 and the best filter is sigma = 2: ridge wins" in outcome.stdout


def test_sigma_filters_the_tau_zero_image_even_if_that_is_not_listed(report):
    record = report("sweep --taus 100 --sigmas 2")
    assert [(panel["tau"], panel["sigma"]) for panel in record["panels"]] == [(100, None), (0, 2)]
    assert record["panels"][1]["psnr"] == pytest.approx(report("reconstruct --sigma 2")["psnr"], abs=0.01)


def test_an_empty_slice_and_a_tiny_one_draw(run):
    np.save("empty.npy", np.zeros((20, 32)))
    run("simulate --size 3 --angles 4 -o tiny.h5")
    for scan in ("empty.npy --range 0 180", "tiny.h5"):
        run(f"sweep {scan} -o out --overwrite")
        assert np.isfinite(tifffile.imread("out/panels.tif")).all()


@pytest.mark.parametrize(
    ("name", "taus", "sigmas", "reference"),
    [
        ("a.npy", [0, 1, 10, 100, 1000, 10000], [1, 2, 3, 5, 7], True),
        ("=$x_$ größe 样品 " + "long " * 30 + ".npy", [5], [], False),
        ("b.npy", np.geomspace(0.123, 98765, 20), [1], True),
    ],
)
def test_no_text_overlaps_or_leaves_the_picture(check_text, name, taus, sigmas, reference):
    np.save(name, sinogram() + np.random.default_rng(0).normal(0, 0.02, (90, 64)))
    scan = load_scan(name, angle_range=(0, 180))
    known = reconstruct(scan, tau=3).image if reference else None
    found = sweep(load_scan(name, angle_range=(0, 180), reference=known), taus, sigmas)
    check_text(lambda: grid.draw_grid(found))
    check_text(lambda: curves.draw_curves(found))
    assert canvas.label(found.panels[0]).startswith("τ = ")


def test_panels_are_upright_and_share_one_window():
    found = sweep(simulate_scan(145, 60), [1, 3000], [])
    picture = canvas.render(grid.draw_grid(found))[grid._TOP + grid._TITLE :, grid._LEFT :, 0]
    for index, panel in enumerate(found.panels):
        shown = picture[: grid._SIDE, index * (grid._SIDE + grid._GAP) :][:, : grid._SIDE]
        expected = np.clip(panel.result.image / found.reference.max(), 0, 1) * 255
        assert np.median(abs(shown.reshape(145, 2, 145, 2).mean(axis=(1, 3)) - expected)[40:100, 40:100]) < 2
        assert shown[40:48, 141:149].mean() < shown[242:250, 141:149].mean()  # The sinus is at the top.


def test_a_hot_pixel_does_not_darken_the_preview_and_beads_do_not_vanish():
    noise = np.random.default_rng(0).normal(0, 2e-5, (128, 128))
    disc, beads = noise.copy(), noise.copy()
    disc[30:90, 30:90] += 0.002
    disc[5, 5] = 50
    beads[60:63, 60:63] += 0.002
    assert preview(disc)[40:80, 40:80].mean() > 200
    assert preview(beads)[61, 61] > 200
    assert np.percentile(preview(beads), 99) < 20


def test_the_users_matplotlib_settings_change_nothing(run):
    import matplotlib

    run("sweep --taus 100 --sigmas 2 -o plain")
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "image.origin": "lower"}):
        run("sweep --taus 100 --sigmas 2 -o styled")
    np.testing.assert_array_equal(iio.imread("styled/grid.png"), iio.imread("plain/grid.png"))


def test_a_sweep_over_centers(run):
    np.save("scan.npy", sinogram(center=33))
    outcome = run("sweep scan.npy --range 0 180 --center 30,33,36 --taus 10 -o out")
    rows = read_rows(Path("out/results.csv"))
    assert [(row["center"], row["tau"], row["best"]) for row in rows] == [
        ("30", "10", ""),
        ("33", "10", "true"),
        ("36", "10", ""),
    ]
    assert "center = 33" in outcome.stdout.splitlines()[-1]
    run("reconstruct scan.npy --range 0 180 --center 36 --no-check --tau 10 -o one.npy")
    assert distance(tifffile.imread("out/panels.tif")[2], np.load("one.npy")) < 2e-3


def test_a_sweep_over_centers_that_the_data_cannot_judge_marks_none(run):
    np.save("scan.npy", sinogram(np.arange(30.0)))
    assert "by eye" in run("sweep scan.npy --range 0 30 --center 30,33 -o out").stdout
    assert not any(row["best"] for row in read_rows(Path("out/results.csv")))


@pytest.mark.parametrize("method", ["kernel", "tv"])
def test_other_methods_sweep_around_their_automatic_tau(run, check_text, method):
    scan = simulate_scan(64, 30, photons=2e3)
    found = sweep(scan, method=method)
    assert found.panels[2].result.tau == found.automatic == reconstruct(scan, method).tau
    assert 0 < found.panels.index(found.winner) < 5
    np.testing.assert_array_equal(
        found.panels[4].result.image, reconstruct(scan, method, found.panels[4].result.tau).image
    )
    check_text(lambda: curves.draw_curves(found))


@pytest.mark.parametrize("method", ["ridge", "tv", "fbp"])
def test_a_sweep_over_views(run, method):
    run("simulate --size 64 --angles 64 --photons 1e4 -o scan.h5")
    outcome = run(f"sweep scan.h5 --method {method} --angles 32,8,16 -o out")
    rows = read_rows(Path("out/results.csv"))
    assert [(row["method"], row["views"]) for row in rows] == [(method, count) for count in ("8", "16", "32")]
    assert float(rows[0]["rmse"]) > float(rows[1]["rmse"]) > float(rows[2]["rmse"])
    assert float(rows[0]["estimated_error"]) == pytest.approx(float(rows[0]["rmse"]), rel=0.3)
    assert "The fewest within 1 dB of the best: 32." in outcome.stdout
    run(f"reconstruct scan.h5 --method {method} --angles 16 -o one.npy")
    assert distance(tifffile.imread("out/panels.tif")[1], np.load("one.npy")) < 1e-5
