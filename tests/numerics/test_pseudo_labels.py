import numpy as np
import pytest

from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS
from domainbridge.numerics.pseudo_labels import ALTERNATING, iterate_pseudo_labels


def run(answers, known=(-1, -1, -1)):
    """The model is the labels that it was fitted on."""
    return iterate_pseudo_labels(
        np.ndarray.tolist, lambda _, number: np.array(answers[number - 1]), np.array(known), max_iter=4
    )


@pytest.mark.parametrize(
    ("answers", "rounds", "reason"),
    [
        ([[0, 1, 1], [0, 1, 0], [0, 1, 0]], 3, CONVERGED),
        ([[0, 1, 1], [0, 1, 0], [0, 1, 1]], 3, ALTERNATING),
        ([[0, 1, 1], [0, 1, 0], [1, 1, 0], [1, 0, 0]], 4, OUT_OF_ROUNDS),
        ([[0, 1, -1]] * 4, 4, OUT_OF_ROUNDS),
    ],
    ids=["repeat", "cycle", "wander", "a selection is not an answer"],
)
def test_stopping(answers, rounds, reason):
    result = run(answers)
    assert (result.n_iter, result.stop_reason, result.solution) == (rounds, reason, answers[rounds - 2])


def test_known_labels_never_change():
    result = run([[0, 0, 0]] * 2, known=(1, -1, -1))
    assert (result.solution, result.history) == ([1, 0, 0], (2 / 3, 0))


def test_a_vanished_class_is_reported_unless_it_was_a_stray_guess():
    answers = np.array([[0, 1, 2], [0, 1, 1], [0, 1, 1]])
    with pytest.warns(UserWarning, match="1 of the classes lost all"):
        run(answers.repeat(5, axis=1), known=[-1] * 15)
    assert run(answers).stop_reason == CONVERGED
