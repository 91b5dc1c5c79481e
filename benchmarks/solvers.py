"""The RLCSL and CroDomSc solvers against the papers' algorithms and scikit-learn."""

import time
import warnings

import numpy as np
from scipy.io import loadmat
from scipy.stats import sem
from sklearn.decomposition import DictionaryLearning, sparse_encode
from sklearn.preprocessing import normalize

from benchmarks.harness import ORIGINALS, best_time, measure, print_table
from domainbridge import RLCSL, CroDomSc, PCAAdapter
from domainbridge.jobs.reproduce import spam_splits
from domainbridge.methods.crodomsc.coupling import couple
from domainbridge.methods.crodomsc.solver import first_codebook, learn_codes
from domainbridge.numerics.arrays import to_numpy
from tests.reference import rlcsl as dense


def surf(name):
    file = loadmat(ORIGINALS / f"{name}_SURF_L10.mat")
    return file["fts"].astype(float), file["labels"].ravel() - 1


def rlcsl_against_dense():
    (Xs, ys), (Xt, _) = surf("dslr"), surf("webcam")
    Xs, Xt, F = normalize(Xs - Xs.mean(axis=0)), normalize(Xt - Xt.mean(axis=0)), np.eye(10)[ys]
    for low_rank, sparsity, norm in ((0.1, 0.01, "rows"), (1, 0.1, "rows"), (1, 0.1, "columns")):
        weights = {"low_rank": low_rank, "sparsity": sparsity, "noise": 0.1, "ridge": 5, "group_norm": norm}
        slow = measure(lambda weights=weights: dense.solve(Xs, F, Xt, 10, **weights), once_over=0)
        model = RLCSL(preprocess=None, min_spread=0, **weights)
        fast = best_time(lambda model=model: model.fit(Xs, ys, X_target=Xt))
        reached = dense.objective(Xs, F, Xt, *slow.result, **weights)
        yield (
            f"{low_rank}, {sparsity}, {norm}",
            f"{reached:.4f}",
            f"{model.objective_:.4f}",
            slow.seconds,
            fast,
        )


def rlcsl_against_one_svd():
    file = loadmat(ORIGINALS / "MSRC_vs_VOC.mat")
    Xs, ys, Xt = (to_numpy(file[name]).squeeze() for name in ("X_src", "Y_src", "X_tar"))
    square = np.random.default_rng(0).normal(size=(len(Xs), len(Xt)))
    svd = best_time(lambda: np.linalg.svd(square, full_matrices=False))
    fit = best_time(lambda: RLCSL().fit(Xs, ys, X_target=Xt))
    yield svd, fit, svd / fit


def sparse_coding_against_scikit_learn():
    """Both start from the same atoms, and each codebook is scored after coding all rows again."""
    X = normalize(np.log1p(np.vstack([surf("amazon")[0], surf("Caltech10")[0]]))).copy(
        order="C"
    )  # float64, where scikit-learn is faster
    labels, start = np.arange(len(X)) % 2, first_codebook(X, 128, 0)

    def objective(codebook):
        codes = sparse_encode(X, codebook.astype(float), algorithm="lasso_cd", alpha=0.05)
        return np.sum((X - codes @ codebook) ** 2) + 0.1 * np.abs(codes).sum()

    def theirs():
        settings = {"alpha": 0.05, "max_iter": 10, "fit_algorithm": "cd", "random_state": 0}
        with warnings.catch_warnings(action="ignore"):
            model = DictionaryLearning(
                128, dict_init=start.copy(), code_init=np.zeros((len(X), 128)), **settings
            )
            return model.fit(X).components_

    def ours(rounds):
        coupling = couple(labels, len(X), cohesion=0, alignment=0)
        result = learn_codes(
            X, coupling, n_components=128, sparsity=0.1, plain_iter=0, max_iter=rounds, tol=0, seed=0
        )
        return result.solution.codebook

    goal = objective(theirs())
    rounds = next(rounds for rounds in range(8, 100) if objective(ours(rounds)) <= goal)
    slow, fast = min(best_time(theirs) for _ in range(3)), best_time(lambda: ours(rounds))
    yield f"{goal:.2f}", f"{objective(ours(rounds)):.2f}", rounds, slow, fast, slow / fast


def crodomsc_on_spam():
    def accuracy(model, split):
        model.fit(split.X_source, split.y_source, X_target=split.X_target, y_target=split.y_target)
        return 100 * model.score(split.X_test, split.y_test)

    splits = list(spam_splits(ORIGINALS))
    pca = PCAAdapter(128, classifier="transductive_svm")
    for name, model in (("CroDomSc", CroDomSc()), ("PCA, then the same SVM", pca)):
        start = time.perf_counter()
        scores = [accuracy(model, split) for split in splits]
        yield name, f"{np.mean(scores):.2f}", float(sem(scores)), (time.perf_counter() - start) / len(splits)


def main():
    if not ORIGINALS.is_dir():
        print(
            f"\nThe solver benchmarks are skipped: they need the papers' files in {ORIGINALS}; give --data."
        )
        return
    print_table(
        "RLCSL against the dense algorithm (dslr to webcam)",
        ["low_rank, sparsity, norm", "Dense objective", "Ours", "Dense s", "Our s"],
        rlcsl_against_dense(),
    )
    print_table(
        "RLCSL on MSRC to VOC", ["One 1269 x 1530 SVD, s", "Whole fit, s", "Ratio"], rlcsl_against_one_svd()
    )
    print_table(
        "Plain sparse coding against 10 rounds of DictionaryLearning (2,081 x 800, 128 atoms)",
        ["Their objective", "Ours", "Our rounds", "Their s", "Our s", "Ratio"],
        sparse_coding_against_scikit_learn(),
    )
    print_table(
        "The CroDomSc paper's spam protocol (40 runs, raw counts, defaults)",
        ["Method", "%", "Standard error", "s a run"],
        crodomsc_on_spam(),
    )


if __name__ == "__main__":
    main()
