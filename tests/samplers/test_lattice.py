import numpy as np

import bugs

TABLE = """model {
  for (i in 1:3) {
    for (j in 1:3) { n[i, j] ~ dpois(w[i, j]) }
    rows[i] ~ dsum(n[i, 1], n[i, 2], n[i, 3])
    columns[i] ~ dsum(n[1, i], n[2, i], n[3, i])
  }
}"""


def test_every_table_with_unit_margins_is_reached_in_proportion():
    w = np.array([[1.0, 2, 1], [3, 1, 1], [1, 1, 2]])
    data = {"w": w, "rows": np.ones(3), "columns": np.ones(3)}
    model = bugs.jags_model(code=TABLE, data=data, seed=1, quiet=True)
    means = bugs.coda_samples(model, ["n"], n_iter=200_000)["n"].mean(axis=(0, 1))

    minors = [[np.delete(np.delete(w, i, 0), j, 1) for j in range(3)] for i in range(3)]
    permanents = np.array([[m[0, 0] * m[1, 1] + m[0, 1] * m[1, 0] for m in row] for row in minors])
    np.testing.assert_allclose(means, w * permanents / (w * permanents)[0].sum(), atol=0.02)
