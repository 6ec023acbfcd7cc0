"""Labels by the vote of neighbours."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints, kernel


@kernel
def majority(votes: Ints, n_labels: int) -> tuple[Ints, Floats]:
    """Return each row's commonest label and its share; a tie goes to the earlier vote."""
    winners, shares = np.empty(len(votes), np.int64), np.empty(len(votes))
    tally = np.zeros(n_labels, np.int64)
    for row in range(len(votes)):
        for label in votes[row]:
            tally[label] += 1
        most = 0
        for label in votes[row]:
            if tally[label] > most:
                winners[row], most = label, tally[label]
            tally[label] = 0
        shares[row] = most / votes.shape[1]
    return winners, shares
