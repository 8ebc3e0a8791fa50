"""A program and its data, to the model's graph."""

import warnings
from dataclasses import replace

import numpy as np

from bugs.errors import BugsError, BugsWarning
from bugs.formats import Dataset
from bugs.graph.dag import Dag, build_dag
from bugs.graph.lanes import cell_name
from bugs.graph.posterior import find_posterior
from bugs.graph.statements import statements, variables_in
from bugs.graph.thresholds import with_thresholds_solved
from bugs.language.syntax import Program
from bugs.tape.evaluate import evaluate


def with_data_block(program: Program, data: Dataset, seed: int) -> Dataset:
    """The data and all that the data block defines. Its random relations are drawn once."""
    if not program.data:
        return data
    dag = build_dag(program, program.data, data)
    observed = [nodes for nodes in dag.stochastics if nodes.observed]
    posterior = find_posterior(replace(dag, stochastics=[s for s in dag.stochastics if s not in observed]), ())
    for nodes in posterior.factors:
        message = f"{nodes.name} cannot be drawn in a data block, because it or a node that uses it is not a plain draw"
        raise BugsError(message, nodes.relation.target.position, hint="use proper distributions, and T(,) for bounds")
    made = {name: named for name, named in dag.variables.items() if named.nodes is not None}
    values = evaluate(posterior.simulator(), *(named.nodes for named in made.values()), seed=seed)  # type: ignore[arg-type]
    for (name, named), value in zip(made.items(), values):
        if (wrong := named.defined & np.isnan(value)).any():  # it would pass for a missing value
            target = next(s.relation.target for s in statements(program.data) if s.relation.target.name == name)
            cause = " or ".join(dag.illegal[:3]) or "an illegal argument or parameter"
            message = f"{cell_name(name, named.shape, wrong.argmax())} is not a number, because of {cause}"
            raise BugsError(message, target.position, hint="check the data")
    arrays = {name: np.reshape(value, named.shape) for (name, named), value in zip(made.items(), values)}
    return replace(data, arrays={**data.arrays, **arrays}, optional=data.optional | set(made))


def compile_model(program: Program, data: Dataset) -> Dag:
    dag = build_dag(program, program.model, data)
    used = {variable.name for variable in variables_in(program.declarations)}
    for statement in statements((*program.data, *program.model)):
        used |= {statement.relation.target.name, *(variable.name for variable in statement.mentions())}
    if unused := [name for name in data.names if name not in used and name not in data.optional]:
        warnings.warn(f"Unused variable{'s' * (len(unused) > 1)} in the data: {', '.join(unused)}", BugsWarning, 2)
    return with_thresholds_solved(dag)
