"""Boosted regression trees: grown by scikit-learn, and kept as plain arrays that any later version reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenfill.errors import InputError
from tenfill.numerics.fitted import Fitted
from tenfill.threads import each, openmp

BATCH = 1 << 12  # rows that go down the trees together


@dataclass(frozen=True)
class Trees:
    """Each tree is a full heap: node n leads to 2n and 2n + 1. A leaf above the last level is copied down."""

    features: Fitted  # trees x nodes, from node 1
    thresholds: Fitted
    leaves: Fitted  # trees x nodes of the last level
    width: int  # the number of features

    def __post_init__(self) -> None:
        features, nodes = self.features.array, self.features.shape[-1]
        fits = self.features.shape == self.thresholds.shape == self.leaves.shape and not nodes & (nodes - 1)
        if not (fits and features.dtype.kind == "i" and 0 <= features.min() <= features.max() < self.width):
            raise InputError("The model's trees are damaged. Save it again from a fill.")

    @staticmethod
    def grown(
        rows: np.ndarray,
        targets: np.ndarray,
        rounds: int,
        leaves: int,
        depth: int,
    ) -> "Trees":
        from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

        model = HistGradientBoostingRegressor(
            learning_rate=min(7 / rounds, 0.3),
            max_iter=rounds,
            max_leaf_nodes=leaves,
            max_depth=depth,
            min_samples_leaf=int(np.clip(len(rows) // 150, 5, 40)),
            l2_regularization=10,
            max_features=0.4,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        with openmp():
            model.fit(rows, targets)
        features, thresholds, values = (np.zeros((rounds, 1 << depth), kind) for kind in ("i4", "f4", "f4"))
        for tree, (predictor,) in enumerate(model._predictors):
            nodes, level = predictor.nodes, np.zeros(1, int)
            for _ in range(depth):
                own, heap = nodes[level], slice(len(level), 2 * len(level))
                features[tree, heap], thresholds[tree, heap] = (
                    own["feature_idx"],
                    own["num_threshold"].clip(-1e30, 1e30),
                )
                level = np.where(own["is_leaf"], level, [own["left"], own["right"]]).T.ravel()
            values[tree] = nodes["value"][level]
        values[0] += model._baseline_prediction.item()
        return Trees(Fitted.of(features), Fitted.of(thresholds), Fitted.of(values), rows.shape[1])

    @staticmethod
    def mean(sets: Sequence["Trees"]) -> "Trees":
        features, thresholds, leaves = (
            np.concatenate([getattr(trees, part).array for trees in sets])
            for part in ("features", "thresholds", "leaves")
        )
        return Trees(Fitted.of(features), Fitted.of(thresholds), Fitted.of(leaves / len(sets)), sets[0].width)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        features, thresholds, leaves = self.features.array, self.thresholds.array, self.leaves.array
        depth = leaves.shape[1].bit_length() - 1

        def predict(start: int) -> np.ndarray:
            some = np.ascontiguousarray(rows[start : start + BATCH], np.float32)
            firsts, total = np.arange(len(some)) * self.width, np.zeros(len(some), np.float32)
            for feature, threshold, leaf in zip(features.astype(np.intp), thresholds, leaves, strict=True):
                node = 2 + (some[:, feature[1]] > threshold[1])
                for _ in range(depth - 1):
                    node += node + (some.take(firsts + feature.take(node)) > threshold.take(node))
                total += leaf.take(node - len(leaf))
            return total

        return np.concatenate(each(predict, range(0, max(len(rows), 1), BATCH), host=True))
