"""Labels by the vote of neighbours."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints, kernel


@kernel
def majority(votes: Ints, n_labels: int) -> tuple[Ints, Floats]:
    """Return each row's commonest label, and its share of the row's votes.

    A row holds the label codes of a cell's neighbours. A tie goes to the earlier vote.
    """
    winners = np.empty(len(votes), np.int64)
    shares = np.empty(len(votes))
    tally = np.zeros(n_labels, np.int64)
    for row in range(len(votes)):
        for label in votes[row]:
            tally[label] += 1
        most = 0
        for label in votes[row]:
            if tally[label] > most:
                winners[row] = label
                most = tally[label]
            tally[label] = 0  # ready for the next row
        shares[row] = most / votes.shape[1]
    return winners, shares
