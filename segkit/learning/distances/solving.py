"""Running cvxpy problems, with a second solver in reserve."""

import warnings
from typing import Any

from segkit.errors import SolverError


def solve(problem: Any, what: str, **clarabel_options: Any) -> None:
    import cvxpy as cp

    failures = []
    for solver, options in ((cp.CLARABEL, clarabel_options), (cp.SCS, {"max_iters": 20_000})):
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.solve(solver=solver, **options)
        except (cp.SolverError, ValueError):
            failures.append(f"{solver} failed")
            continue
        if problem.status == cp.OPTIMAL or (problem.status == cp.OPTIMAL_INACCURATE and solver == cp.CLARABEL):
            return
        failures.append(f"{solver}: {problem.status}")
    raise SolverError(f"could not solve for {what} ({'; '.join(failures)})")


def matrix_variable() -> tuple[Any, Any]:
    """A positive semi-definite 3 x 3 variable, and its entries in the order of `monomials`."""
    import cvxpy as cp

    matrix = cp.Variable((3, 3), PSD=True)
    return matrix, cp.hstack([matrix[i, j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))])


def squared_norm(entries: Any) -> Any:
    """Of the matrix with these entries. Before 1.10, cvxpy's `sum_squares` of the matrix itself misleads the solver."""
    import cvxpy as cp

    return cp.sum_squares(entries[:3]) + 2 * cp.sum_squares(entries[3:])
