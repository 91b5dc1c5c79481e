import numpy as np
import pytest
from sklearn.linear_model import Ridge

from domainbridge import CORAL, AutoAdapter, AutoRegressor, InputError, check, load, save
from tests.streams import CENTRES, customers, few, prices, split
from tests.toys import blobs, word_counts


@pytest.fixture(scope="module")
def trained():
    return AutoAdapter().fit(*split(customers()))


@pytest.fixture(scope="module")
def regressor():
    return AutoRegressor().fit(*split(prices()))


def reloaded(model, folder):
    save(model, folder / "model.npz")
    return load(folder / "model.npz"), (folder / "model.npz").stat().st_size


def contents(model, folder):
    reloaded(model, folder)
    with np.load(folder / "model.npz") as arrays:
        return [array.tobytes() for array in arrays.values()]


def error(model, table):
    rows, labels = split(table)
    return np.sqrt(np.mean((model.predict(rows) - labels) ** 2))


def test_an_update_from_the_file_mends_drift_and_leaves_its_model_alone(trained, tmp_path):
    old, (rows, labels) = reloaded(trained, tmp_path)[0], split(customers(seed=1, shift=12))
    before = contents(old, tmp_path)
    new = reloaded(old.update(rows), tmp_path)[0]
    assert old.score(rows, labels) < 0.7 < 0.95 < new.score(rows, labels)
    assert contents(old, tmp_path) == before
    assert not check(new, customers(seed=2, shift=12)).drifted
    assert np.mean(new.novelty(rows) > 0.5) < 0.1
    source = split(customers())[0]
    np.testing.assert_array_equal(*(each.predict_proba(source, sample_domain=1) for each in (old, new)))


@pytest.mark.parametrize("toy", [word_counts(), blobs(200, width=60, shift=2)], ids=["words", "wide"])
def test_it_does_as_well_as_a_fit_that_sees_the_source(toy):
    seeing = AutoAdapter().fit(toy.X_source, toy.y_source, X_target=toy.X_target)
    updated = AutoAdapter().fit(toy.X_source, toy.y_source).update(toy.X_target)
    assert updated.score(toy.X_target, toy.y_target) >= seeing.score(toy.X_target, toy.y_target) - 0.03


def test_fifty_updates_on_an_unchanging_stream_change_nothing(trained, tmp_path):
    model = first = trained.update(customers(seed=1, shift=12))
    for seed in range(2, 52):
        model = model.update(customers(seed=seed, shift=12))
    rows = customers(seed=99, shift=12)
    assert model is not first
    np.testing.assert_array_equal(model.predict_proba(rows), first.predict_proba(rows))
    assert reloaded(model, tmp_path)[1] == reloaded(first, tmp_path)[1]


def test_the_file_stays_bounded_while_batches_drift_and_bring_labels(trained, tmp_path):
    model, sizes = trained, []
    for seed in range(1, 9):
        rows, labels = split(customers(seed=seed, shift=seed))
        model, size = reloaded(model.update(rows, few(labels, 12 * (seed % 2))), tmp_path)
        sizes.append(size)
        assert model.score(rows, labels) > 0.9
    assert len(model.digest_.batches) <= 5
    assert min(sizes[-4:]) < 3 * min(sizes[:4])  # A student with trees is about twice one without.


@pytest.mark.parametrize("lesson", ["new class", "swapped classes"])
def test_what_labels_taught_outlasts_batches_without_any(trained, lesson, tmp_path):
    def batch(seed, shift):
        if lesson == "new class":
            return split(customers(seed=seed, shift=shift, classes=tuple(CENTRES)))
        rows, labels = split(customers(seed=seed, shift=shift))
        return rows, labels.replace({"leave": "upgrade", "upgrade": "leave"})

    rows, labels = batch(1, 0)
    model = trained.update(rows, few(labels, 80))
    assert trained.score(rows, labels) < 0.8 < 0.93 < model.score(rows, labels)
    for seed in (3, 4, 5):
        rows, labels = batch(seed, 12 * (seed % 2))
        model = reloaded(model.update(rows), tmp_path)[0]
        assert model.score(rows, labels) > 0.9


def test_a_labelled_batch_without_a_class_does_not_erase_it(trained):
    rows, labels = split(customers(seed=1, classes=("keep", "leave")))
    later, truth = split(customers(seed=2))
    assert trained.update(rows, labels).update(later).score(later, truth) > 0.95


def test_a_column_may_stay_in_other_units_and_then_return(trained):
    model = trained
    for seed, shift in enumerate([12, 13, 0, 40], 1):
        rows, labels = split(customers(seed=seed, shift=shift))
        model = model.update(rows)
        assert model.score(rows, labels) > 0.95


def test_new_labels_overrule_a_student_that_they_refute(trained):
    rows, labels = split(customers(seed=1))
    taught = trained.update(rows, few(labels, 80))
    rows, labels = split(customers(seed=2))
    swapped = labels.replace({"leave": "upgrade", "upgrade": "leave"})
    assert taught.update(rows, few(swapped, 80)).score(rows, swapped) > 0.9


def test_a_few_labels_leave_no_trace_of_their_rows_in_the_digest(trained):
    rows, labels = split(customers(seed=1, shift=12))
    (batch,) = trained.update(rows, few(labels, 3)).digest_.batches
    assert batch.n_labels == 3
    assert batch.cells.sizes.min() >= 10


@pytest.mark.parametrize("n_labels", [0, 10])
def test_a_regressors_update_is_the_fit_that_sees_the_source(regressor, n_labels, tmp_path):
    rows, labels = split(prices(seed=1, shift=9, gain=1.5))
    seeing = AutoRegressor().fit(*split(prices()), X_target=rows, y_target=few(labels, n_labels))
    updated = reloaded(regressor, tmp_path)[0].update(rows, few(labels, n_labels))
    np.testing.assert_allclose(updated.predict_interval(rows), seeing.predict_interval(rows), rtol=1e-6)


def test_a_regressor_keeps_what_labels_taught_and_unlearns_it_when_told(regressor, tmp_path):
    def step(model, seed, shift, gain, n_labels):
        table = prices(seed=seed, shift=shift, gain=gain)
        model = reloaded(model.update(table, few(table.label, n_labels)), tmp_path)[0]
        return model, error(model, table)

    model, errors = regressor, []
    for arguments in [(1, 0, 2, 30), (2, 1, 2, 0), (3, 2, 2, 0), (4, 2, 2, 3), (5, 2, 1, 20)]:
        model, found = step(model, *arguments)
        errors.append(found)
    assert error(regressor, prices(gain=2)) > 10
    assert max(errors) < 0.9


def test_what_cannot_be_updated_is_refused(trained):
    rows, labels = split(customers(shift=9))
    own = AutoRegressor(estimator=Ridge()).fit(*split(prices()))
    for model, arguments, message in [
        (CORAL().fit(rows, labels, X_target=rows), (rows,), "Only the default method"),
        (own, (prices(),), "your own estimator"),
        (AutoAdapter().fit(rows[:8], labels[:8]), (rows,), "fewer than 10 different rows"),
        (trained, (rows[:4], labels[:4]), "at least 10 rows"),
        (trained, (rows, labels[:4].to_numpy()), "one label for each"),
    ]:
        with pytest.raises(InputError, match=message):
            model.update(*arguments)
