"""The README's rivals: python -m benchmarks.accuracy --data FOLDER benchmarks.baselines:LightGBM

Each has one setting for all data, and learns from no target label.
"""

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MOST_INDICATORS = 40
MOST_TREE_COLUMNS = 500


def filled_and_scaled():
    return SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()


class Rival:
    """Spreads a DataFrame's categories over indicators, for a subclass's `pipeline`."""

    def fit(self, X, y, *, X_target, y_target=None):
        if y_target is not None:
            raise SystemExit("The baselines take no target labels.")
        if isinstance(X, pd.DataFrame):
            categories = X.select_dtypes(exclude=["number", "bool"])
            self.common_values = {name: X[name].value_counts().index[:MOST_INDICATORS] for name in categories}
        self.classes_ = np.unique(y)
        self.pipeline = self.fitted(self.matrix(X), y, self.matrix(X_target))
        return self

    def matrix(self, X):
        if not isinstance(X, pd.DataFrame):
            return X

        def block(name):
            if name not in self.common_values:
                return X[name].astype(np.float32)
            values = self.common_values[name]
            return values.astype(object).get_indexer(X[name].astype(object))[:, None] == range(len(values))

        return np.column_stack([block(name) for name in X]).astype(np.float32)

    def predict_proba(self, X):
        return self.pipeline.predict_proba(self.matrix(X))


class LightGBM(Rival):
    """No adaptation. Word counts and wide tables are first cut to 100 principal axes."""

    def fitted(self, source, labels, target):
        from lightgbm import LGBMClassifier

        steps = []
        if sparse.issparse(source):
            steps = [TfidfTransformer(), TruncatedSVD(100, random_state=0)]
        elif source.shape[1] > MOST_TREE_COLUMNS:
            steps = [*filled_and_scaled(), PCA(min(100, len(labels)), random_state=0)]
        # Transformed after the fit, as the target is: a randomised PCA's `fit_transform` differs slightly.
        reduce = make_pipeline(*steps, "passthrough").fit(source)
        trees = LGBMClassifier(reg_lambda=1, verbose=-1).fit(reduce.transform(source), labels)
        return make_pipeline(*steps, trees)


class SkadaCORAL(Rival):
    """skada's CORAL, then logistic regression. Word counts are first cut to 256 principal axes."""

    def fitted(self, source, labels, target):
        if is_text := sparse.issparse(source):
            axes = TruncatedSVD(256, n_iter=2, random_state=0)
            self.scale = make_pipeline(TfidfTransformer(), axes, StandardScaler(with_std=False))
        else:
            self.scale = make_pipeline(*filled_and_scaled())
        rows = self.scale.fit_transform((sparse.vstack if is_text else np.vstack)([source, target]))
        in_source = np.arange(len(rows)) < len(labels)
        masked = np.pad(labels, (0, target.shape[0]), constant_values=-1)
        # Importing skada turns metadata routing on; the context turns it off again afterwards.
        with sklearn.config_context(enable_metadata_routing=True):
            from skada import CORALAdapter, make_da_pipeline

            coral = make_da_pipeline(CORALAdapter(), LogisticRegression(C=10 if is_text else 1, max_iter=300))
            return coral.fit(rows.astype(float), masked, sample_domain=np.where(in_source, 1, -1))

    def predict_proba(self, X):
        with sklearn.config_context(enable_metadata_routing=True):
            return self.pipeline.predict_proba(self.scale.transform(self.matrix(X)).astype(float))
