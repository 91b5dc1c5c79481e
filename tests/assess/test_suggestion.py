import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from domainbridge import CORAL, AutoAdapter, InputError, SourceOnly, suggest
from domainbridge.assess.classes.active_learning import cover
from tests.toys import blobs, word_counts

TOY = blobs(200, 10, classes=10, separation=12)


def ask(problem, model=None, y_target=None, store=lambda X: X, **options):
    data = {
        "X": store(problem.X_source),
        "y": problem.y_source,
        "X_target": store(problem.X_target),
        "y_target": y_target,
    }
    return suggest((model or CORAL()).fit(**data), **data, **options)


def test_each_pick_is_the_best_by_trying_every_row():
    rng = np.random.default_rng(0)
    points, weights, covered = rng.normal(size=(40, 3)), rng.random(40), rng.random(40) / 2
    similarity = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)

    def worth(rows):
        return weights @ np.maximum(similarity[rows].max(axis=0), covered)

    chosen = []
    for _ in range(8):
        chosen.append(max(range(40), key=lambda row: worth([*chosen, row])))
    assert cover(similarity, weights, covered, 8).tolist() == chosen


def test_picks_spread_over_the_predicted_classes():
    problem, model = blobs(600, 10, classes=10, separation=3), AutoAdapter()
    rows = ask(problem, model, rows=10)
    assert len(set(model.predict(problem.X_target[rows]))) >= 9  # Random rows reach 6 or 7.


def test_the_classes_that_are_confused_come_first():
    problem = blobs(400, 8, classes=4, separation=14, shift=0)
    for X, y in (problem.X_source, problem.y_source), (problem.X_target, problem.y_target):
        X[y == 3] += 0.9 * (X[y == 2].mean(axis=0) - X[y == 3].mean(axis=0))
    assert np.mean(problem.y_target[ask(problem, AutoAdapter(), rows=12)] >= 2) >= 0.8


def test_classes_that_the_model_is_sure_of_still_get_a_pick():
    problem = blobs(800, 8, classes=5, separation=14, shift=0)
    for X, y in (problem.X_source, problem.y_source), (problem.X_target, problem.y_target):
        X[y == 4] += 0.9 * (X[y == 3].mean(axis=0) - X[y == 4].mean(axis=0))
    assert set(problem.y_target[ask(problem, AutoAdapter(), rows=20)]) == set(range(5))


def test_with_a_rare_class_the_picks_include_it():
    toy = blobs(2000, classes=2, separation=3, shift=0)
    source, target = ((y == 0) | (np.arange(len(y)) < 100) for y in (toy.y_source, toy.y_target))
    rare = type(TOY)(toy.X_source[source], toy.y_source[source], toy.X_target[target], toy.y_target[target])
    assert rare.y_target[ask(rare, SourceOnly(), rows=20)].sum() >= 4  # Random rows hold one.


def test_twins_of_labelled_rows_are_passed_over():
    noisy = blobs(separation=2)
    twice = type(TOY)(noisy.X_source, noisy.y_source, np.tile(noisy.X_target, (2, 1)), None)
    first, shown = ask(twice, SourceOnly(), rows=10), np.full(160, np.nan)
    assert len(set(first % 80)) == 10
    shown[first] = noisy.y_target[first % 80]
    assert not set(ask(twice, SourceOnly(), shown, rows=10) % 80) & set(first % 80)


def test_never_a_labelled_row_or_a_row_twice():
    shown = TOY.few_labels(2)
    assert sorted(ask(TOY, y_target=shown, rows=500)) == np.flatnonzero(pd.isna(shown)).tolist()


def test_one_row_or_one_row_many_times():
    for count in 1, 30:
        same = type(TOY)(TOY.X_source, TOY.y_source, np.tile(TOY.X_target[0], (count, 1)), None)
        assert len(set(ask(same, SourceOnly(), rows=5))) == min(count, 5)


@pytest.mark.parametrize("problem", [TOY, word_counts()], ids=["narrow", "words"])
def test_storage_does_not_matter(problem):
    stores = sparse.csr_array, lambda X: pd.DataFrame(sparse.csr_array(X).toarray())
    assert len({tuple(ask(problem, AutoAdapter(), store=store, rows=4)) for store in stores}) == 1


def test_mistakes_name_the_remedy():
    with pytest.raises(InputError, match="at most 1,000"):
        ask(TOY, rows=1001)
    with pytest.raises(InputError, match="already has a label"):
        ask(TOY, CORAL(target_labels="train"), TOY.y_target)
