"""How well novelty finds a class that the source lacks, and how often the summary names unfamiliar rows.

python -m benchmarks.novelty --data FOLDER
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.fits import by_set, fitted_pairs
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser
from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.findings import unfamiliar_rows


def observations(options, mix):
    for name, pair, model, data in fitted_pairs(options, mix):
        predictor = as_predictor(model, *data.values(), None, None)
        found = {"set": name, "Named in the summary": any(unfamiliar_rows(predictor, None))}
        if (is_new := ~np.isin(pair.y_target, pair.y_source)).any():
            found["AUC"] = roc_auc_score(is_new, predictor.novelty)
            found["AUC of low confidence"] = roc_auc_score(is_new, -predictor.on_target().max(axis=1))
        yield found


def main():
    options = parser(__doc__).parse_args()
    for mix in "unseen", "natural", "none":
        table = by_set(cached(options.cache, f"novelty {mix}", observations(options, mix)))
        shown = table if mix == "unseen" else table[table["Named in the summary"] > 0]
        print_table(f"Novelty, {mix}", ["Set", *table], shown.itertuples())


if __name__ == "__main__":
    main()
