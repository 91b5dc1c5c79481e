"""The accuracy suite's protocol, on made-up files."""

import numpy as np
import pytest

from benchmarks import suite
from domainbridge import SourceOnly

SET = suite.DataSet("made", "records", True, 6, ("made",))


@pytest.fixture
def data(tmp_path):
    (tmp_path / "made").mkdir()
    labels = np.repeat(np.arange(4), 50)
    for name in ("t1", "t2", "t3"):
        np.savez(tmp_path / "made" / name, X=np.eye(4)[labels], y=labels)
    return tmp_path


def test_domains_in_time_are_paired_forward_only(data):
    assert [pair.name for pair in suite.pairs_of(SET, data)] == ["made:t1->t2", "made:t1->t3", "made:t2->t3"]


def test_the_mixes_thin_or_remove_classes_and_keep_rows_with_their_labels(data):
    skewed, unseen = (next(suite.pairs_of(SET, data, mix)) for mix in ("skewed", "unseen"))
    assert sorted(np.bincount(skewed.y_target)) == [5, 11, 23, 50]
    assert skewed.X_target.argmax(axis=1).tolist() == skewed.y_target.tolist()
    assert (len(set(unseen.y_source)), len(set(unseen.y_target))) == (3, 4)


def test_shown_labels_are_not_scored(data):
    pair = next(suite.pairs_of(SET, data))
    model, hidden = suite.fit_pair(SourceOnly(), pair, 20)
    assert hidden.sum() == 180
    assert suite.class_scores(model, pair, hidden)["accuracy"] == 100
