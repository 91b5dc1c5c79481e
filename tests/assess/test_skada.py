"""Our estimators inside skada's pipelines, splitters and scorers."""

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from domainbridge import JDA, DomainKFold, TargetScorer
from domainbridge.methods.catalogue import CATALOGUE
from tests.toys import blobs

TOY = blobs(shift=2.0)
X, TRUTH = np.vstack([TOY.X_source, TOY.X_target]), np.r_[TOY.y_source, TOY.y_target]
DOMAIN = np.repeat([1, -2], [len(TOY.y_source), len(TOY.y_target)])
MASKED = np.where(DOMAIN < 0, -1, TRUTH)
UNSUPERVISED = [entry for entry in CATALOGUE if not entry.needs_target_labels]


@pytest.fixture
def skada():
    """Importing skada turns metadata routing on for the process; the context puts the setting back."""
    with sklearn.config_context(enable_metadata_routing=True):
        yield pytest.importorskip("skada")


@pytest.mark.parametrize("entry", UNSUPERVISED, ids=lambda entry: entry.name)
def test_a_pipeline_gives_what_a_direct_fit_gives(skada, entry):
    pipeline = skada.make_da_pipeline(StandardScaler(), entry.load()())
    pipeline.fit(X, TRUTH.copy(), sample_domain=DOMAIN)  # skada hides the target's labels itself
    scaled = StandardScaler().fit_transform(X)
    direct = entry.load()().fit(scaled, MASKED, sample_domain=DOMAIN)
    assert np.allclose(
        pipeline.predict_proba(TOY.X_target), direct.predict_proba(scaled[DOMAIN < 0]), atol=1e-4
    )


def test_after_skadas_own_steps(skada):
    steps = skada.PerDomain(StandardScaler()), skada.CORALAdapter()
    try:
        skada.make_da_pipeline(*steps).fit_transform(X, MASKED.copy(), sample_domain=DOMAIN)
    except AttributeError:
        pytest.skip("this skada's own steps do not run on this scikit-learn")
    pipeline = skada.make_da_pipeline(*steps, JDA())
    pipeline.fit(X, MASKED.copy(), sample_domain=DOMAIN)
    assert pipeline.score(TOY.X_target, TOY.y_target, sample_domain=DOMAIN[DOMAIN < 0]) > 0.9


@pytest.mark.parametrize(
    "name",
    ["SourceTargetShuffleSplit", "DomainShuffleSplit", "StratifiedDomainShuffleSplit", "LeaveOneDomainOut"],
)
def test_skadas_splitters(skada, name):
    splitter = getattr(skada.model_selection, name)(2, random_state=0)
    rows, labels, domain = X, MASKED, DOMAIN
    if name == "LeaveOneDomainOut":  # It wants every domain both as a source and as a target.
        rows, labels, domain = (
            np.vstack([X, X]),
            np.r_[TRUTH, np.full(len(X), -1)],
            np.r_[abs(DOMAIN), -abs(DOMAIN)],
        )
    scorer = skada.metrics.SupervisedScorer()
    params = {"sample_domain": domain, "target_labels": np.resize(TRUTH, len(labels))}
    scores = cross_validate(
        JDA(), rows, labels, params=params, cv=splitter, scoring=scorer, error_score="raise"
    )
    assert scores["test_score"].min() > 0.85


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        *(
            "ImportanceWeightedScorer",
            "PredictionEntropyScorer",
            "SoftNeighborhoodDensity",
            "CircularValidation",
        ),
        *("MixValScorer", "DeepEmbeddedValidation", "MaNoScorer"),
    ],
)
def test_skadas_scorers(skada, name):
    # The last two take only a Pipeline or a neural network.
    model = (
        make_pipeline(StandardScaler(), JDA()) if name in ("DeepEmbeddedValidation", "MaNoScorer") else JDA()
    )
    splitter = skada.model_selection.SourceTargetShuffleSplit(2, test_size=0.4, random_state=0)
    scorer, params = getattr(skada.metrics, name)(), {"sample_domain": DOMAIN}
    scores = cross_validate(model, X, MASKED, params=params, cv=splitter, scoring=scorer, error_score="raise")
    assert np.isfinite(scores["test_score"]).all()


def test_our_scorer_and_splitter_each_work_with_skadas_other_half(skada):
    theirs = skada.model_selection.SourceTargetShuffleSplit(2, test_size=0.4, random_state=0)
    for splitter, scorer in (
        (theirs, TargetScorer()),
        (DomainKFold(), skada.metrics.ImportanceWeightedScorer()),
    ):
        search = GridSearchCV(
            JDA(), {"n_components": [1, 4]}, cv=splitter, scoring=scorer, error_score="raise"
        )
        assert search.fit(X, MASKED, sample_domain=DOMAIN).score(X, MASKED, sample_domain=DOMAIN) > 0.85


def test_routing_is_off_again_for_other_tests():
    assert not sklearn.get_config()["enable_metadata_routing"]
