import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from sklearn.decomposition import sparse_encode
from sklearn.preprocessing import normalize

from domainbridge import CroDomSc, InputError
from domainbridge.methods.crodomsc import coding, solver
from domainbridge.methods.crodomsc.coding import fista_codes, improve_codes
from domainbridge.methods.crodomsc.coupling import couple
from tests.reference import crodomsc as dense
from tests.toys import blobs, word_counts

PROBLEM = blobs(rows=20, width=12, separation=3, shift=0.5)
X = normalize(np.vstack([PROBLEM.X_source, PROBLEM.X_target]))
LABELS = np.r_[PROBLEM.y_source, 3, 0, 1, np.full(13, -1)]  # class 3 has one row
U = normalize(np.random.default_rng(0).normal(size=(6, 12)))


def fit(**parameters):
    return CroDomSc(preprocess=None, **parameters).fit(
        X[:20], LABELS[:20], X_target=X[20:], y_target=LABELS[20:]
    )


def converged_codes(coupling):
    V = np.zeros((len(X), len(U)))
    for _ in range(150):
        V = improve_codes(V, X, U, coupling, 0.05)
    return V


@pytest.mark.parametrize("printed", [False, True])
def test_coupling_is_the_dense_matrix(printed):
    coupling = couple(LABELS, 20, cohesion=0.3, alignment=2.0, printed=printed)
    loads = coupling.loads.toarray()
    E = np.diag(coupling.diagonal) + (loads * coupling.strengths) @ loads.T
    assert_allclose(E, dense.coupling_matrix(LABELS, 20, 0.3, 2.0, printed), atol=1e-14)
    values = np.linalg.eigvalsh(E)
    assert coupling.lowest - 1e-12 <= values[0] <= values[-1] <= coupling.highest + 1e-12


@pytest.mark.parametrize("printed", [False, True])
def test_sweeps_fista_and_feature_sign_search_agree(printed):
    coupling = couple(LABELS, 20, cohesion=0.1, alignment=1.0, printed=printed)
    E = dense.coupling_matrix(LABELS, 20, 0.1, 1.0, printed)
    oracle = accelerated = np.zeros((len(X), len(U)))
    for _ in range(45):
        oracle = dense.code_sweep(X, oracle, U, E, 0.05)
        accelerated = fista_codes(accelerated, X @ U.T, U @ U.T, coupling, 0.05)
    assert_allclose(converged_codes(coupling), oracle, atol=1e-7)
    assert_allclose(accelerated, oracle, atol=1e-6)


def test_codebook_step_meets_the_lagrange_dual():
    rng = np.random.default_rng(1)
    V = 0.2 * rng.normal(size=(len(X), 20))  # more atoms than one block holds
    codebook = normalize(rng.normal(size=(20, 12)))
    for _ in range(300):
        codebook = solver.improve_codebook(codebook, V.T @ V, V.T @ X)
    assert_allclose(codebook, dense.lagrange_dual_codebook(X, V), atol=1e-5)


def test_whole_fit_reaches_the_papers_algorithm():
    E = dense.coupling_matrix(LABELS, 20, 0.3, 1.0)
    codebook, V = solver.first_codebook(X, 4, 0), np.zeros((len(X), 4))
    for _ in range(30):
        V = dense.code_sweep(X, V, codebook, E, 0.05)
        codebook = dense.lagrange_dual_codebook(X, V)
    model = fit(n_components=4, max_iter=300, tol=0)
    reached = dense.objective(X, model.codes_, model.codebook_, E, 0.05)
    assert reached <= dense.objective(X, V, codebook, E, 0.05) * (1 + 1e-4)
    assert_allclose(model.history_[-1], reached, rtol=1e-6)
    assert (np.diff(model.history_) <= 1e-12).all()
    assert (np.linalg.norm(model.codebook_, axis=1) <= 1 + 1e-12).all()


def test_printed_objective_has_no_minimum_and_is_refused():
    E = dense.coupling_matrix(LABELS, 20, 0.3, 1.0, printed=True)
    twin_atoms = np.vstack([U, U[0]])
    ray = np.outer(np.linalg.eigh(E)[1][:, 0], null_space(twin_atoms.T)[:, 0])
    assert dense.objective(X, 1e4 * ray, twin_atoms, E, 0.05) < -1e6
    with pytest.raises(InputError, match="not convex"):
        fit(objective="printed", n_components=13, cohesion=1e-3)
    model = fit(objective="printed", n_components=3, cohesion=0.02, max_iter=300, tol=0)
    E = dense.coupling_matrix(LABELS, 20, 0.02, 1.0, printed=True)
    assert_allclose(model.history_[-1], dense.objective(X, model.codes_, model.codebook_, E, 0.05), rtol=1e-6)


def test_without_its_extra_terms_it_codes_like_scikit_learn():
    model = fit(n_components=6, cohesion=0, alignment=0)
    expected = sparse_encode(X, model.codebook_, algorithm="lasso_lars", alpha=0.025)
    assert_allclose(model.transform(X), expected, atol=1e-3)


def test_a_new_row_is_coded_as_one_more_unlabelled_row():
    model = fit(n_components=6, alignment=5)
    contrast = np.r_[np.full(20, 1 / 20), np.full(16, -1 / 16)]
    contrast /= np.linalg.norm(contrast)
    for domain, own in ((1, contrast[0]), (-1, contrast[-1])):
        A = model.codebook_ @ model.codebook_.T + 5 * own**2 * np.eye(6)
        expected = dense.feature_sign(A, model.codebook_ @ X[0] - 5 * own * contrast @ model.codes_, 0.05)
        assert_allclose(model.transform(X[:1], sample_domain=domain)[0], expected, atol=1e-3)


def test_each_extra_term_lowers_what_it_penalises():
    for term in ({"cohesion": 1, "alignment": 0}, {"cohesion": 0, "alignment": 1}):
        E = dense.coupling_matrix(LABELS, 20, **term)
        codes = [
            converged_codes(couple(LABELS, 20, **{k: v * by for k, v in term.items()})) for by in (0, 0.3, 3)
        ]
        assert (np.diff([np.trace(V.T @ E @ V) for V in codes]) < 0).all()


def test_plain_start_begins_lower():
    assert fit(plain_iter=5, n_components=6).history_[0] < fit(n_components=6).history_[0]


def test_row_space_shortcut_is_exact(monkeypatch):
    words = word_counts()

    def codebook():
        return CroDomSc(16).fit(words.X_source, words.y_source, X_target=words.X_target).codebook_

    short = codebook()
    monkeypatch.setattr(solver, "WIDE", 0)
    assert_allclose(short, codebook(), atol=1e-8)


def test_sparsity_that_leaves_no_code():
    with pytest.raises(InputError, match="makes every code zero"):
        fit(sparsity=5)


@pytest.mark.parametrize("printed", [False, True])
def test_parts_that_descend_apart_never_rise_and_reach_the_same_codes(monkeypatch, printed):
    coupling = couple(LABELS, 20, cohesion=0.1, alignment=5.0, printed=printed)
    E, together = dense.coupling_matrix(LABELS, 20, 0.1, 5.0, printed), converged_codes(coupling)
    monkeypatch.setattr(coding, "chunk_slices", lambda *_: [slice(at, at + 9) for at in range(0, 36, 9)])
    V, objectives = np.zeros_like(together), []
    for _ in range(300):
        V = improve_codes(V, X, U, coupling, 0.05)
        objectives.append(dense.objective(X, V, U, E, 0.05))
    assert (np.diff(objectives) <= 1e-12).all()
    assert_allclose(V, together, atol=1e-5)


def test_rows_that_share_a_tile_reach_the_optimum(monkeypatch):
    monkeypatch.setattr(coding, "chunk_slices", lambda rows, _: [slice(0, 500), slice(500, len(rows))])
    problem = blobs(rows=700, width=12, separation=3, shift=0.5)
    rows = normalize(np.vstack([problem.X_source, problem.X_target]))
    labels = np.r_[problem.y_source, np.full(len(problem.X_target), -1)]
    coupling, V = couple(labels, 700, cohesion=0.3, alignment=1.0), np.zeros((len(rows), len(U)))
    for _ in range(100):
        V = improve_codes(V, rows, U, coupling, 0.05)
    gradient = 2 * ((V @ U - rows) @ U.T + dense.coupling_matrix(labels, 700, 0.3, 1.0) @ V)
    assert_allclose(gradient[V != 0], -0.05 * np.sign(V[V != 0]), atol=1e-8)
    assert np.abs(gradient[V == 0]).max() <= 0.05 + 1e-8
