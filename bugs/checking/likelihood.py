"""What the pointwise likelihood of a model covers, and what it is conditional on."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bugs.algebra.builder import Builder, flat
from bugs.algebra.expr import Expr, concatenate
from bugs.algebra.graph import LATENT, where
from bugs.chains.explanation import node_names
from bugs.chains.monitors import Monitor
from bugs.chains.quantities import observations
from bugs.coda.names import list_names
from bugs.errors import BugsError
from bugs.graph.censoring import with_censoring
from bugs.graph.dag import Dag
from bugs.graph.stochastics import Stochastics, are_nodes
from bugs.model import Model


@dataclass(frozen=True)
class Likelihood:
    """A term for each observed node, and for each censored node: the probability of its interval."""

    observed: list[Stochastics]
    censored: list[Stochastics]
    left_out: list[str]  # observed variables that have no density

    @property
    def parts(self) -> list[Stochastics]:
        return self.observed + self.censored

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(nodes.name for nodes in self.parts))

    def build(self, dag: Dag, builder: Builder) -> Expr:
        densities = [nodes.log_density(builder) for nodes in self.observed]
        return concatenate([*densities, *(nodes.log_mass(builder) for nodes in self.censored)])

    def monitor(self, chains: int, thin: int, start: int) -> Monitor:
        labels = [nodes.node_name(lane) for nodes in self.parts for lane in range(nodes.count)]
        cells = np.arange(len(labels))
        return Monitor("log_likelihood", "trace", thin, start, chains, self, cells.shape, cells, labels)

    def columns(self) -> dict[str, np.ndarray]:
        """Each variable's terms, in the order of its cells."""
        owners = np.repeat([nodes.name for nodes in self.parts], [nodes.count for nodes in self.parts])
        order = np.argsort(np.concatenate([s.offsets.reshape(s.count, -1)[:, 0] for s in self.parts]), kind="stable")
        return {name: order[owners[order] == name] for name in self.variables}


def find_likelihood(model: Model, names: Collection[str] | None) -> Likelihood:
    dag, bounded = model.dag, with_censoring(model.dag)
    inputs = flat(part for nodes in bounded if nodes.observed or nodes.censored for part in _node_inputs(nodes))
    needed = dag.graph.ancestors(dag.graph.mask(inputs))
    # Bounds on a node that others depend on belong to a prior, not to an observation.
    censored = [
        childless
        for nodes in bounded
        if nodes.censored and not nodes.observed and nodes.distribution.truncatable and nodes.distribution.proper
        for childless in nodes.take(needed[nodes.value].reshape(nodes.count, -1).sum(axis=1) == 0)
        if nodes.name in model.data or _node_inputs(nodes)
    ]
    # A test that became a bound is counted there, and not again with a probability of 1.
    whole = Likelihood(observations(dag if names else replace(dag, stochastics=bounded)), censored, [])
    hint = f"the observed variables are {', '.join(whole.variables)}" if whole.parts else "give it data"
    if not whole.parts:
        raise BugsError("the model has no observed node with a density", hint=hint)
    if names is not None and (unknown := [name for name in names or ["an empty list"] if name not in whole.variables]):
        raise BugsError(f"{unknown[0]} is not an observed variable", hint=hint)
    observed, censored = ([s for s in own if names is None or s.name in names] for own in (whole.observed, censored))
    left_out = dict.fromkeys(nodes.name for nodes in bounded if nodes.observed and nodes.distribution.observable)
    return Likelihood(observed, censored, list(left_out))


def random_parents(dag: Dag, likelihood: Likelihood) -> tuple[list[str], list[str]]:
    """The unobserved stochastic nodes that the terms read; and the latent ones of those, which have random parents."""
    graph, inputs = dag.graph, flat(part for nodes in likelihood.parts for part in _node_inputs(nodes))
    unobserved = graph.op == LATENT
    parents = where(graph.ancestors(graph.mask(inputs), through=~unobserved) & unobserved)
    latent = parents[graph.descendants(unobserved)[graph.arg(parents)]]
    return node_names(dag, graph.cells(parents)), node_names(dag, graph.cells(latent))


def describe(likelihood: Likelihood, parents: list[str], latent: list[str]) -> str:
    lines = [
        f"The likelihood is that of {list_names(likelihood.variables)} given {list_names(parents, 12) or 'the data'}."
    ]
    if latent:
        lines.append(
            f"It is conditional on the latent {list_names(latent, 12)}, which is not integrated out: the figures "
            "judge predictions of new data that share those values, not of data from new groups."
        )
    if likelihood.censored:
        count = sum(nodes.count for nodes in likelihood.censored)
        lines.append(f"Each censored node ({count} in all) counts with the probability of its interval.")
    if likelihood.left_out:
        lines.append(f"Observations of {list_names(likelihood.left_out)} have no density, and are left out.")
    return "\n".join(lines)


def _node_inputs(nodes: Stochastics) -> list[np.ndarray]:
    return [part for part in nodes.inputs() if are_nodes(part)]
