"""Ridge solving: a positive matrix with noise on its diagonal, by its Cholesky factor.

The work is torch's, since SciPy's solvers would hold the interpreter's lock.
"""

import numpy as np
import torch
from scipy.linalg import lapack

from pickwise.arrays import Floats, squared_norms, traceable
from pickwise.threads import by_rows


def cholesky(matrix: Floats, noise: Floats | float) -> Floats:
    """The lower factor of `matrix` with `noise` on its diagonal. Only the upper half is read.

    There is more noise if rounding among far outliers calls for it.
    """
    noisy = matrix.copy()
    noisy[np.diag_indices(len(noisy))] += noise
    root, failed = torch.linalg.cholesky_ex(torch.from_numpy(noisy).T)
    return cholesky(matrix, 10 * noise) if failed else np.asarray(root.numpy())


@traceable
def whiten(rows: Floats, root: Floats) -> Floats:
    """`rows @ inv(root).T`, whose inner products are those of `rows` under the matrix's inverse."""
    factor, right = torch.from_numpy(root).T, torch.from_numpy(rows)
    return np.asarray(torch.linalg.solve_triangular(factor, right, upper=True, left=False).numpy())


def inverse_diagonal(root: Floats) -> Floats:
    """Of `root @ root.T`, in float64. LAPACK takes a third of the steps that a solve would."""
    return squared_norms(lapack.dtrtri(root, lower=True)[0].T)


def solve_ridge(matrix: Floats, right: Floats, noise: Floats | float) -> Floats:
    """`inv(matrix + diag(noise)) @ right`, in the precision of `matrix`."""
    return solve_factored(cholesky(matrix, noise), right)


def solve_factored(root: Floats, right: Floats) -> Floats:
    """`inv(root @ root.T) @ right`, in the precision of `root`."""
    factor = torch.from_numpy(root)

    def solve(rows: Floats) -> Floats:
        return torch.cholesky_solve(torch.from_numpy(rows.astype(root.dtype).T), factor).numpy().T

    return by_rows(solve, right.T).T
