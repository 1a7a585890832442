"""libSVM's one-against-one machine, kept as arrays."""

from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Floats, Ints


@dataclass(frozen=True)
class Svm:
    support: Floats  # (vectors, dim), class by class
    class_starts: Ints
    coefficients: Floats  # (classes - 1, vectors), in libSVM's layout
    intercepts: Floats  # of the pairs (0, 1), (0, 2), ...
    gamma: float  # 0 for the linear kernel

    @classmethod
    def fit(cls, vectors: Floats, labels: Ints, kernel: str, cost: float) -> "Svm":
        from sklearn.svm import SVC

        if labels.max() == 0:  # a fold can be left with one class, which libSVM refuses
            return cls(vectors[:1], np.zeros(1, int), np.zeros((0, 1)), np.zeros(0), 0.0)
        gamma = 1 / max(float(vectors.var(axis=0).sum()), 1e-12)
        machine = SVC(C=cost, kernel=kernel, gamma=gamma).fit(vectors, labels)
        sign = -1 if len(machine.classes_) == 2 else 1  # scikit-learn turns that case around
        return cls(
            machine.support_vectors_,
            np.cumsum([0, *machine.n_support_[:-1]]),
            sign * machine.dual_coef_,
            sign * machine.intercept_,
            gamma if kernel == "rbf" else 0.0,
        )

    def margins(self, vector: Floats) -> Floats:
        """(classes, classes): how far the vector lies on i's side of the boundary with j."""
        kernel = self.support @ vector
        if self.gamma:
            lengths = np.einsum("vd,vd->v", self.support, self.support) + vector @ vector
            kernel = np.exp(self.gamma * (2 * kernel - lengths))
        sums = np.add.reduceat(self.coefficients * kernel, self.class_starts, axis=1)
        first, second = np.triu_indices(len(self.class_starts), 1)
        margins = np.zeros((len(self.class_starts),) * 2)
        margins[first, second] = sums[second - 1, first] + sums[first, second] + self.intercepts
        return margins - margins.T

    def votes(self, vector: Floats) -> Floats:
        """Duels won by each class, plus less than one from its summed margins, to break ties."""
        margins = self.margins(vector)
        summed = margins.sum(axis=1)
        return (margins > 0).sum(axis=1) + (1 + summed / (1 + np.abs(summed))) / 2
