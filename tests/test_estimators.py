import numpy as np
import pytest
from distributed import Client
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from edge_smmr import HME, MFA, SMMR
from edge_smmr.models.hme import improve_units, tree_paths
from edge_smmr.models.mfa import bin_target
from edge_smmr.models.selection import make_folds, tune
from edge_smmr.models.smmr import mixing_proportions, pairwise_margins


@parametrize_with_checks([SMMR(), HME(max_iter=5), HME(2, gate="rbf", max_iter=5), MFA(2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def step_problem(samples, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (samples, 1))
    truth = np.where(x[:, 0] < 0.2, 2 * x[:, 0], 6 - 3 * x[:, 0])
    return x, truth, truth + rng.normal(0, 0.1, samples)


def test_smmr_halves_a_gaussian_process_error_at_a_step():
    (x, _, y), (unseen, truth, _) = step_problem(300, 0), step_problem(1000, 1)
    ours = SMMR(2, random_state=0).fit(x, y)
    theirs = GaussianProcessRegressor(RBF(0.1) + WhiteKernel(), normalize_y=True).fit(x, y)
    errors = [np.abs(model.predict(unseen) - truth).mean() for model in (ours, theirs)]
    assert errors[0] < errors[1] / 2
    assert ours.converged_


@pytest.mark.parametrize("model", [SMMR(6, random_state=0), HME(2, tol=1e-2, random_state=0)])
def test_restarts_keep_the_likeliest_fit_and_stopping_short_warns(model):
    X, y = make_blobs(150, centers=12, cluster_std=2.5, random_state=0)
    fits = [clone(model).set_params(n_init=n).fit(X, y) for n in range(1, 6)]
    likelihoods = [fit.objective_[-1] for fit in fits]
    assert likelihoods == sorted(likelihoods)
    assert likelihoods[-1] > likelihoods[0]
    best = fits[likelihoods.index(likelihoods[-1])]
    np.testing.assert_array_equal(fits[-1].gate_weights(X), best.gate_weights(X))
    np.testing.assert_array_equal(fits[-1].predict(X), best.predict(X))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        clone(model).set_params(max_iter=1).fit(X, y)


def test_surplus_experts_stay_near_the_line():
    for rng in map(np.random.default_rng, range(6)):
        x = rng.uniform(-1, 1, (60, 1))
        model = SMMR(8, random_state=0).fit(x, 2 * x[:, 0] + rng.normal(0, 1, 60))
        assert np.abs(model.predict([[-2], [2]]) - [-4, 4]).max() < 2.5


@pytest.mark.parametrize("k", [2, 3, 5])
def test_gates_are_scikit_learns_pairwise_svms(k):
    X, labels = make_blobs(120, centers=k, cluster_std=2, random_state=0)
    kernel = rbf_kernel(X, gamma=0.3)
    support, weights, biases, owners = pairwise_margins(kernel, labels, 2.0)
    svm = SVC(C=2, gamma=0.3, decision_function_shape="ovo").fit(X, labels)
    pairwise = svm.decision_function(X).reshape(len(X), -1) * (-1 if k == 2 else 1)
    certainty = np.zeros((len(X), k))
    for column, (i, j) in enumerate(zip(*np.triu_indices(k, 1), strict=True)):
        certainty[:, i] += pairwise[:, column].clip(0)
        certainty[:, j] += (-pairwise[:, column]).clip(0)
    expected = np.exp(certainty / (2 * 0.8**2))
    actual = mixing_proportions(kernel[:, support] @ weights + biases, owners, 0.8)
    np.testing.assert_allclose(actual, expected / expected.sum(1, keepdims=True), atol=1e-3)


def test_one_expert_is_a_linear_regression_of_every_output():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    Y = X @ rng.normal(size=(4, 3)) + rng.normal(size=(200, 3))
    expected = Ridge(1e-6).fit(X, Y).predict(X)
    np.testing.assert_allclose(SMMR(1, alpha=1e-6).fit(X, Y).predict(X), expected, atol=1e-5)


def test_support_vectors_are_bounded():
    rng = np.random.default_rng(0)
    model = SMMR(max_gate_samples=50, max_iter=3).fit(rng.normal(size=(900, 5)), rng.random(900))
    assert len(model.support_vectors_) <= 50


@pytest.mark.parametrize("gate", ["linear", "rbf"])
def test_hme_separates_rings_and_em_climbs(gate):
    X, y = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    model = HME(gate=gate, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95 > LogisticRegression().fit(X, y).score(X, y)
    assert model.objective_[-1] > model.objective_[0]


def test_the_tree_gives_each_expert_one_branch_a_level():
    expected = [[1, 1, 0, 0], [0, 0, 1, 1], *np.eye(4)]
    np.testing.assert_array_equal(tree_paths(2), expected)


def test_the_m_step_is_a_weighted_logistic_regression():
    X, y = make_blobs(150, centers=3, cluster_std=3, random_state=1)
    weights, design = np.random.default_rng(0).random(150), np.c_[X / 5, np.ones(150)]
    found = np.zeros((1, 3, 3))
    for _ in range(10):
        found = improve_units(design, (np.eye(3)[y].T * weights)[None], found, alpha=1.0)
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(design, y, weights).coef_
    np.testing.assert_allclose(found[0], expected, atol=1e-2)


def test_mfa_finds_the_direction_that_pca_would_miss():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 300)
    X = np.c_[rng.normal(0, 10, 300), y * 6 + rng.normal(0, 0.2, 300), rng.normal(0, 5, 300)]
    assert abs(MFA(1, pca_components=3).fit(X, y).components_[0, 1]) > 0.95


def test_angles_bin_around_the_circle():
    bins = bin_target(np.array([359.0, 1, 180]), 8, circular=True)
    assert bins[0] == bins[1] != bins[2]


def test_folds_keep_groups_and_stretches_whole():
    groups = np.arange(60) % 5
    for train, test in make_folds(60, groups):
        assert not set(groups[train]) & set(groups[test])
    assert all((np.diff(test) == 1).all() for _, test in make_folds(60))


def test_tuning_fits_the_projection_inside_each_fold():
    # With more features than samples, a projection that saw the fold would explain pure noise.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 200)), rng.normal(size=90)
    pipeline = make_pipeline(MFA(5, pca_components=80, shrinkage=1e-4), SMMR(random_state=0))
    _, tried = tune(pipeline, X, y, grid={"n_experts": [1]})
    assert tried[0][1] > 0.9 * np.abs(y - y.mean()).mean()


def test_tuning_on_a_dask_cluster_gives_the_same_choice():
    x, _, y = step_problem(150, 0)
    pipeline, grid = make_pipeline(StandardScaler(), SMMR(random_state=0)), {"n_experts": [1, 2]}
    local, tried = tune(pipeline, x, y, grid=grid)
    cluster = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**cluster) as client, parallel_config(backend="dask"):
        _, tried_remotely = tune(pipeline, x, y, grid=grid, n_jobs=-1)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    assert local[-1].n_experts == 2
    np.testing.assert_allclose([e for _, e in tried], [e for _, e in tried_remotely])
