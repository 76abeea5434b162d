"""Each graph against a reference written with loops, OpenCV, SciPy or scikit-image."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

from edge_smmr.features import BIF, HOG, SecondMoments, SegmentFeatures
from edge_smmr.features.bif import SIGMAS, WAVELENGTHS
from edge_smmr.features.perspective import estimate_perspective
from edge_smmr.features.second_moments import gaussian_derivative, steerable_basis


def texture(side, seed=0):
    rng = np.random.default_rng(seed)
    return cv2.resize(rng.integers(0, 256, (side // 3, side // 3), np.uint8), (side, side))


def test_hog():
    image = texture(64)
    dx, dy = (ndimage.correlate1d(image / 255, [-1, 0, 1], axis, mode="mirror") for axis in (1, 0))
    expected = []
    for cell in (8, 16, 32):
        cells = np.zeros((64 // cell, 64 // cell, 9))
        for y, x in np.ndindex(64, 64):
            low, share = divmod(np.degrees(np.arctan2(dy[y, x], dx[y, x])) % 360 / 40, 1)
            for index, weight in ((low, 1 - share), (low + 1, share)):
                cells[y // cell, x // cell, int(index) % 9] += (
                    weight * np.hypot(dx[y, x], dy[y, x]) / cell**2
                )
        blocks = [
            cells[y : y + 2, x : x + 2].ravel()
            for y, x in np.ndindex(len(cells) - 1, len(cells) - 1)
        ]
        expected.append(
            np.array([block / (np.linalg.norm(block) + 1e-3) for block in blocks]).T.ravel()
        )
    actual = HOG().transform([image])[0]
    assert len(actual) == 2124
    np.testing.assert_allclose(actual, np.concatenate(expected), atol=1e-4)


def test_bif():
    image, expected = texture(60), []
    for orientation, band in np.ndindex(4, 8):
        responses = []
        for n in (2 * band, 2 * band + 1):
            kernel = cv2.getGaborKernel(
                (5 + 2 * n,) * 2, SIGMAS[n], orientation * np.pi / 4, WAVELENGTHS[n], 0.3, 0
            )
            responses.append(cv2.filter2D(image / 255, -1, kernel * 0.3 / (2 * SIGMAS[n] ** 2)))
        strongest, half = np.maximum(*responses), 3 + band
        spans = [slice(max(0, middle - half), middle + half) for middle in range(0, 60, half)]
        expected += [strongest[rows, columns].std() for rows in spans for columns in spans]
    assert len(expected) == 4396
    np.testing.assert_allclose(BIF().transform([image])[0], expected, atol=1e-5)


def test_second_moments_have_unit_traces_in_any_light():
    image = texture(100) // 2 * 2
    bright, dim = SecondMoments().transform([image, image // 2])
    assert bright.shape == (3000,)
    np.testing.assert_allclose(bright, dim, atol=2e-3)
    diagonal = np.equal(*np.triu_indices(5))
    np.testing.assert_allclose(bright.reshape(2, 15, 100)[:, diagonal].sum(axis=1), 1, atol=1e-3)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("n_basis", "tolerance"), [(5, None), (40, 0.02)])
def test_energy_is_that_of_direct_filtering(order, n_basis, tolerance):
    """Exactly so for the filter's projection on the basis; with a rich basis, for the filter."""
    image, moments = texture(48), SecondMoments(48, 4, n_basis=n_basis, normalise=False)
    kernel = gaussian_derivative(order, 0.7, 0.8, moments.sigma)
    if tolerance is None:
        basis = steerable_basis(order, n_basis, moments.sigma)
        kernel = np.tensordot(np.tensordot(basis, kernel), basis, 1)
    y, x = np.mgrid[:48, :48]
    window = np.exp(-((y - 17.5) ** 2 + (x - 29.5) ** 2) / (2 * 6**2))
    direct = np.average(ndimage.correlate(image / 255, kernel, mode="mirror") ** 2, weights=window)
    assert moments.energy(image, [0.7], [0.8], order)[1, 2, 0, 0] == pytest.approx(
        direct, rel=tolerance or 1e-3
    )


def test_energy_peaks_at_the_stripes_orientation():
    y, x = np.mgrid[:100, :100]
    stripes = (128 + 100 * np.sin((x * np.cos(0.9) + y * np.sin(0.9)) * 0.7)).astype(np.uint8)
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    energy = SecondMoments(n_basis=12).energy(stripes, angles, [0.8])[5, 5, :, 0]
    assert angles[energy.argmax()] == pytest.approx(0.9, abs=0.1)


def test_segment_features():
    empty = np.full((48, 64), 100, np.uint8)
    frame = empty.copy()
    frame[10:36, 20:32] = texture(48)[:26, :12] // 64 * 60 + 20
    features = (
        SegmentFeatures(64, perspective=np.ones((1, 1))).fit([empty] * 3).transform([frame])[0]
    )
    assert features.shape == (29,)

    picture, background = (image / (image.mean() + 0.255) for image in (frame, empty))
    mask = ndimage.uniform_filter(np.abs(picture - background) * 1.0, 3, mode="mirror") > 0.08
    outline = mask & ~ndimage.binary_erosion(mask, np.ones((3, 3)))
    edges = mask & (2 * np.hypot(*np.gradient(picture)) > 0.25)
    assert features[:3] == pytest.approx(
        [mask.sum(), outline.sum(), outline.sum() / (mask.sum() + 1)]
    )
    assert features[3:9].sum() == outline.sum()
    assert features[3:9].argmax() == 0  # its long sides are upright
    assert features[9] == edges.sum() == features[10:16].sum()
    boxes = [edges.reshape(48 // s, s, 64 // s, s).any(axis=(1, 3)).sum() + 1 for s in (1, 2, 4, 8)]
    assert features[16] == pytest.approx(
        -np.polyfit(np.log([1, 2, 4, 8]), np.log(boxes), 1)[0], abs=1e-4
    )

    levels = np.where(mask, np.minimum(picture * 4, 7), 8).astype(np.uint8)
    pairs = graycomatrix(levels, [1], -np.arange(4) * np.pi / 4, levels=9)[:8, :8]
    shares = pairs / pairs.sum(axis=(0, 1))
    closeness = 1 / (1 + abs(np.subtract.outer(range(8), range(8))))
    homogeneity = np.tensordot(closeness, shares)[0]
    expected = np.c_[homogeneity, graycoprops(shares, "ASM")[0], graycoprops(shares, "entropy")[0]]
    np.testing.assert_allclose(features[17:], expected.ravel(), atol=1e-4)


def test_perspective_is_recovered_from_counts():
    people = np.random.default_rng(0).poisson(0.3, (300, 40))
    areas = people * (1 + 2 * np.linspace(0, 1, 40)) ** 2
    weights = estimate_perspective(areas, people.sum(axis=1))
    assert weights[0] / weights[-1] == pytest.approx(9, rel=0.15)
