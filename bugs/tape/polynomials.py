"""Sums and products, which are most of any graph, as one kernel: offset + sum(weight * a * b), eight at a time.

A row lists entries, and ends with 0. An entry is `kind + KINDS * columns`, its output cell, and its columns:
    ACROSS    eight nodes side by side; a column is one term of each
    ALONG     one node; a column is eight of its terms
    SUM       one node; a column is the cell of one term
    PRODUCTS  one node; a column is the two cells of one term
A vector column is `form of a + FORMS * form of b`, then the words of each. Offsets and weights are read in order
from the row's numbers, and a vector of them starts on a whole line. A weight of 0 is padding.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bugs.algebra.graph import LINEAR, MULTIPLY, SQUARE, UNDEFINED, Graph, Mask, Nodes, Values
from bugs.native import vectors
from bugs.native.jit import Kernel, compiled, inline, subroutine
from bugs.native.pointers import Floats, Ints, at
from bugs.native.rows import fields
from bugs.native.vectors import WIDTH, Vector, add_product, load, splat, times, unless_zero
from bugs.tape.layout import Cells
from bugs.tape.output import WORDS, Output, align_numbers, put_number, put_word

POLYNOMIAL = fields("numbers")
ACROSS, ALONG, SUM, PRODUCTS, KINDS = 1, 2, 3, 4, 8
ABSENT, CONTIGUOUS, REPEATED, NEARBY, SCATTERED, FORMS = 0, 1, 2, 3, 4, 8
NONE = -1
BLOCK = 100_000


@Kernel
def polynomials(memory: Floats, row: Ints) -> None:
    number, words = np.int64(row[POLYNOMIAL.numbers]), at(row, POLYNOMIAL.tail)
    while words[0]:
        kind, columns, out, words = words[0] & (KINDS - 1), words[0] >> 3, at(memory, words[1]), at(words, 2)
        if kind <= ALONG:
            number = (number + WIDTH - 1) & -WIDTH
            result = load(at(memory, number))
            for _ in range(columns):
                number += WIDTH
                weights, forms = load(at(memory, number)), words[0]
                a, words = _operand(memory, at(words, 1), forms & (FORMS - 1))
                if forms >= FORMS:
                    b, words = _operand(memory, words, forms >> 3)
                    a = unless_zero(a, unless_zero(b, times(a, b), b), a)
                result = unless_zero(weights, add_product(result, weights, a), result)
            number += WIDTH
            if kind == ACROSS:
                vectors.store(out, result)
            else:
                out[0] = vectors.total(result)
        else:
            value = memory[number]
            while columns:
                number, columns, term = number + 1, columns - 1, memory[words[0]]
                if kind == PRODUCTS:
                    words = at(words, 1)
                    other = memory[words[0]]
                    term = 0.0 if (term == 0.0) | (other == 0.0) else term * other
                value, words = value + memory[number] * term, at(words, 1)
            out[0], number = value, number + 1


@inline
def _operand(memory: Floats, words: Ints, form: int) -> tuple[Vector, Ints]:
    if form == CONTIGUOUS:
        return load(at(memory, words[0])), at(words, 1)
    if form == REPEATED:
        return splat(memory[words[0]]), at(words, 1)
    if form == NEARBY:
        return vectors.shuffle(at(memory, words[0]), words[1]), at(words, 2)
    return vectors.gather(memory, words), at(words, WIDTH)


def fused(graph: Graph, absorbable: Mask, stage: np.ndarray) -> tuple[Graph, Nodes]:
    """Products become one-term sums, or terms of the one sum that uses them. Also gives each term's second factor."""
    absorbed, edges = absorbable & (graph.uses() == 1), len(graph.args)
    result = Graph(graph.op.copy(), graph.value, np.zeros_like(graph.start), np.empty(edges, "i4"), np.empty(edges))
    seconds = np.empty(edges, np.int32)
    _fuse(graph, absorbed, stage, result, seconds)
    kept = slice(result.start[-1])
    return result._replace(args=result.args[kept], weights=result.weights[kept]), seconds[kept]


@compiled
def _fuse(graph: Graph, absorbable: Mask, stage: np.ndarray, result: Graph, seconds: Nodes) -> None:
    op, start, args = graph.op, graph.start, graph.args
    for node in range(len(op)):
        for edge in range(start[node], start[node + 1] if op[node] == LINEAR else 0):
            term = args[edge]
            if (op[term] == MULTIPLY or op[term] == SQUARE) and absorbable[term] and stage[term] == stage[node]:
                result.op[term] = UNDEFINED
    place = 0
    for node in range(len(op)):
        product = op[node] == MULTIPLY or op[node] == SQUARE
        count = start[node + 1] - start[node]
        if product:
            count = int(result.op[node] != UNDEFINED)
            result.op[node] = LINEAR if count else UNDEFINED
        for edge in range(start[node], start[node] + count):
            term = node if product else args[edge]
            result.args[place], seconds[place], result.weights[place] = term, NONE, graph.weights[edge]
            if product or result.op[term] == UNDEFINED:
                result.args[place], seconds[place] = args[start[term]], args[start[term + 1] - 1]
            place += 1
        result.start[node + 1] = place


class Terms(NamedTuple):
    """The terms of each sum, as cells, in the order that makes the most columns contiguous."""

    start: Nodes
    offsets: Values
    weights: Values
    firsts: Cells
    seconds: Cells
    one: int  # a cell that holds 1
    column: Cells  # scratch: the terms of a column, then their cells


def terms_of(graph: Graph, seconds: Nodes, cells: Cells, one: int) -> Terms:
    """Takes over the `seconds` and weights that `fused` made. It sorts a block at a time, to need little memory."""
    firsts, start = np.empty_like(seconds), graph.start
    ends = np.unique(np.searchsorted(start, [*range(0, start[-1], BLOCK), start[-1]]))
    for first, last in pairwise(ends.tolist()):
        edges = slice(start[first], start[last])
        a, b = cells[graph.args[edges]], np.where(seconds[edges] >= 0, cells[seconds[edges]], NONE)
        a, b = np.maximum(a, b), np.minimum(a, b)
        key = np.repeat(np.arange(last - first, dtype=np.int64) << 33, np.diff(start[first : last + 1])) + a
        key[b < 0] += 1 << 32
        order = np.argsort(key, kind="stable")
        firsts[edges], seconds[edges], graph.weights[edges] = a[order], b[order], graph.weights[edges][order]
    return Terms(start, graph.value, graph.weights, firsts, seconds, one, np.zeros(2 * WIDTH, np.int32))


@subroutine
def write_entries(terms: Terms, nodes: Nodes, cells: Cells, output: Output) -> None:
    """The nodes have consecutive cells, and if there are more than two, room for whole vectors."""
    start = terms.start
    for first in range(0, len(nodes), WIDTH):
        lanes, longest, total = min(WIDTH, len(nodes) - first), 0, 0
        for node in nodes[first : first + lanes]:
            longest, total = max(longest, start[node + 1] - start[node]), total + start[node + 1] - start[node]
        if len(nodes) <= 2 or 3 * longest > lanes + total or longest >= 2 * WIDTH:
            for node in nodes[first : first + lanes]:
                _write_one(terms, np.int64(node), cells, output)
            continue
        _open_entry(output, ACROSS, longest, cells[nodes[first]])
        align_numbers(output)
        for lane in range(WIDTH):
            put_number(output, terms.offsets[nodes[first + lane]] if lane < lanes else 0.0)
        for back in range(longest, 0, -1):  # lined up at the end, where the terms that vary by lane are
            for lane in range(WIDTH):
                node = nodes[first + min(lane, lanes - 1)]
                terms.column[lane] = (
                    start[node + 1] - back if lane < lanes and start[node + 1] - back >= start[node] else NONE
                )
            _write_column(terms, output)


@inline
def _open_entry(output: Output, kind: int, columns: int, out: int) -> None:
    put_word(output, kind + KINDS * columns)
    put_word(output, out)


@subroutine
def _write_one(terms: Terms, node: int, cells: Cells, output: Output) -> None:
    first, last = terms.start[node], terms.start[node + 1]
    if last - first >= WIDTH:
        _open_entry(output, ALONG, (last - first + WIDTH - 1) // WIDTH, cells[node])
        align_numbers(output)
        for lane in range(WIDTH):
            put_number(output, 0.0 if lane else terms.offsets[node])
        for edge in range(first, last, WIDTH):
            for lane in range(WIDTH):
                terms.column[lane] = edge + lane if edge + lane < last else NONE
            _write_column(terms, output)
        return
    products = terms.seconds[first] != NONE
    _open_entry(output, PRODUCTS if products else SUM, last - first, cells[node])
    put_number(output, terms.offsets[node])
    for edge in range(first, last):
        put_number(output, terms.weights[edge])
        put_word(output, terms.firsts[edge])
        if products:
            put_word(output, terms.one if terms.seconds[edge] == NONE else terms.seconds[edge])


@subroutine
def _write_column(terms: Terms, output: Output) -> None:
    column, place, products = terms.column, output.used[WORDS], False
    put_word(output, 0)
    for lane in range(WIDTH):
        put_number(output, 0.0 if column[lane] == NONE else terms.weights[column[lane]])
        products |= column[lane] != NONE and terms.seconds[column[lane]] != NONE
    for factor in range(1 + products):
        for lane in range(WIDTH):
            cell = terms.seconds[column[lane]] if factor else terms.firsts[column[lane]]
            column[WIDTH + lane] = NONE if column[lane] == NONE else terms.one if cell == NONE else cell
        output.code[place] += _write_operand(at(column, WIDTH), output) * (FORMS if factor else 1)


@inline
def _write_operand(cells: Ints, output: Output) -> int:
    lowest, highest, base, contiguous = 2**31, NONE, NONE, True
    for lane in range(WIDTH):
        if cells[lane] != NONE:
            contiguous &= highest == NONE or cells[lane] - lane == base
            lowest, highest, base = min(lowest, cells[lane]), max(highest, cells[lane]), cells[lane] - lane
    if lowest == highest or (contiguous and base >= 0):
        put_word(output, lowest if lowest == highest else base)
        return REPEATED if lowest == highest else CONTIGUOUS
    if highest - lowest < WIDTH:
        base = lowest & -WIDTH if lowest & -WIDTH == highest & -WIDTH else lowest  # a whole line was stored at once
        picks = 0
        for lane in range(WIDTH):
            picks |= max(cells[lane] - base, 0) << 3 * lane
        put_word(output, base)
        put_word(output, picks)
        return NEARBY
    for lane in range(WIDTH):
        put_word(output, max(cells[lane], 0))
    return SCATTERED
