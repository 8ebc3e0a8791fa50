"""Choosing an update for every node that is sampled."""

RULES = {
    "forward": "draw nodes with no observed descendant from their priors, and only when they are asked for",
    "censoring": "integrate out censored values that have no children",
    "squares": "replace the squared residuals of normal observations by fewer with the same sum",
    "conjugate": "draw exactly from normal, gamma, beta, Dirichlet and Wishart full conditionals",
    "enumeration": "draw finite discrete nodes exactly, and jointly where they form chains or small groups",
    "lockstep": "move conditionally independent nodes together",
    "hamiltonian": "move all smooth continuous nodes at once along their gradient",
    "marginal": "sum finite discrete nodes out of the Hamiltonian update",
    "collapse": "integrate conjugate random effects and unbounded counts out of the Hamiltonian update",
    "block": "integrate jointly normal nodes out of it, and draw them together by a sparse Cholesky factor",
    "standardise": "partly non-centre hierarchical nodes in the Hamiltonian update",
    "counts": "move large counts as real numbers in the Hamiltonian update",
    "independence": "move a few nearly normal nodes by independent proposals, with a Hamiltonian path now and then",
    "trial": "try both plans during adaptation and keep the better; without it the Hamiltonian update is always used",
}
