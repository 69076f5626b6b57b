"""The functions of the package."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._fit import Fit
from ._forms import AnyPath, Columns, Reading, Source
from ._messages import python_terms, warn
from ._options import FitOptions, Options, Running, TransformOptions
from ._result import notes_of, page_path
from ._searches import Comparison, Tuning
from ._sources import is_files, is_partitioned, source

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _wanted(formula: str, options: Options) -> list[str] | None:
    if not isinstance(formula, str):
        raise TypeError(f'the formula comes first, as text such as "y ~ x"; not a {type(formula).__name__}')
    names = _native.names_in(formula)
    return None if names is None else names + options.columns()


def _tables(wanted: list[str] | None, data: Any, options: Options) -> tuple[Source, Source | None, Source | None]:
    others = (options.validation, options.test)
    has_file = any(is_files(rows) for rows in (data, *others))

    def table(rows: Any, *, in_order: bool = False) -> Source:
        # Options for reading are a mistake only if no table is a file.
        return source(rows, wanted, options.reading if is_files(rows) or not has_file else Reading(), in_order=in_order)

    training = table(data, in_order="test" in options.engine)
    validation, test = (None if rows is None else table(rows) for rows in others)
    return training, validation, test


def fit(formula: str | Fit, data: Any, *, report: AnyPath | None = None, **options: Unpack[FitOptions]) -> Fit:
    """Fits `formula`, such as `"log(price) ~ area * district + poly(age, 2)"`, to `data`.

    `data` is a path, folder or glob or a list of them; a pandas, Polars (lazy too), PyArrow or DuckDB
    table; any Arrow stream; a dict of arrays; or a Spark or Dask frame, whose rows stay on its cluster. Files, lazy
    frames and streams need not fit in memory. Given a `Fit` in place of the formula, it takes that one's formula,
    knots and options, so that the two can be merged. `report` is the path of a page to write, as by `Fit.report`.

    The options are those of `plumb fit`, with underscores:

    - `method`: "ols" (the default), "ridge", "lasso", "elastic-net", "bayes", "logistic" or "perceptron".
    - `solver` ("exact", "gd" or "sgd"), `learning_rate`, `epochs`, `batch_size`, `tolerance`, `textbook`, `shuffle`.
    - `trace`, `count_updates`: keep `Fit.trace`, or `Fit.update_counts`. `metric`: what judges a classifier.
    - `weights`, `frequency`: the column of inverse variances, or of counts of repeated rows.
    - `confidence`, `min_norm`: the level of the intervals; the shortest solution for dependent columns.
    - `se` ("hc0" to "hc3"), `cluster`: robust standard errors. `anova`: a test for each term. `by`: a fit per group.
    - `penalty`, `penalties`, `l1_ratio`, `standardize`, `penalize_intercept`: without a penalty, a grid is searched.
    - `prior_sd`, `noise_sd`, `prior={"area": (mean, sd)}`: without them, the evidence chooses.
    - `folds` (a number or "loo"), `fold_column`, `validation` (a table), `test` (a table, a share or "last:N"), `seed`.
    - `on_missing` ("drop", "error" or "fill"), `missing` (its spellings), `strict` (notes are errors), `threads`.
    - For files: `delimiter`, `decimal`, `thousands`, `header`, `skip`, `dates`, `sheet`.

    Each note is issued as a `FitWarning`. Bad data or options raise `ValueError` or `TypeError`.
    """
    with python_terms():
        chosen = Options(options, FitOptions)
        if isinstance(formula, Fit):
            pattern: str | _native.Model = formula._model
            wanted: list[str] | None = formula._model.inputs() + chosen.columns()
        else:
            pattern, wanted = formula, _wanted(formula, chosen)
        model, notes = _native.fit(pattern, _tables(wanted, data, chosen), chosen.call(), page_path(report))
    warn(notes)
    return Fit(model, _frames.library_of(data))


def tune(
    formula: str,
    data: Any,
    *,
    vary: str | Mapping[str, range],
    report: AnyPath | None = None,
    **options: Unpack[FitOptions],
) -> Tuning:
    """Compares training and validation error across sizes or penalties, and fits the best.

    `vary` is `"penalty"`, or a name that stands for a whole number in the formula with its values:
    `tune("y ~ poly(x, M)", data, vary="M=0..9")`, or `vary={"M": range(10)}`. The options are those of `fit`.
    """
    if isinstance(vary, Mapping):
        if len(vary) != 1 or not all(isinstance(values, range) and values.step == 1 for values in vary.values()):
            raise ValueError('vary is one name with a range of step 1, such as {"M": range(10)}')
        [vary] = [f"{name}={values.start}..{values.stop - 1}" for name, values in vary.items()]
    with python_terms():
        chosen = Options(options, FitOptions)
        model, forms = _native.tune(
            formula,
            vary,
            _tables(_wanted(formula, chosen), data, chosen),
            chosen.call(),
            page_path(report),
        )
    result = Tuning(Fit(model, _frames.library_of(data)), forms)
    warn(notes_of(result.to_dict()))
    return result


def transform(formula: str | Fit, data: Any, **options: Unpack[TransformOptions]) -> Any:
    """A table of the columns of `formula`, such as `"~ ns(age, 4) + district"`, without the intercept.

    Given a `Fit` in place of the formula, it makes that model's columns, with its knots and levels.
    """
    with python_terms():
        chosen = Options(options, TransformOptions)
        applying, library = chosen.call(("on_missing",)), _frames.library_of(data)
        is_matrix = library in ("pandas", "dict") and not chosen.columns()
        if isinstance(formula, Fit):
            if "on_missing" in chosen.engine:
                raise ValueError("on_missing was settled when the model was fitted")
            transformer = formula._model.transformer()
            table = source(data, transformer.inputs(), chosen.reading) if is_matrix else None
        else:
            wanted, learning = _wanted(formula, chosen), chosen.call(("keep", "unseen"))
            if not is_matrix and not is_partitioned(data):
                both = partial(_native.Transformer.fit_transform, formula, learning=learning, applying=applying)
                return _frames.per_row(both, data, wanted, chosen)
            table = source(data, wanted, chosen.reading)
            transformer = _native.Transformer.fit(formula, table, learning)
        if isinstance(table, Columns):
            columns = zip(transformer.names(), _frames.matrix(transformer, table, table.rows(), applying), strict=True)
            return _frames.table(dict(columns), library, data.index if library == "pandas" else None)
        compute = partial(transformer.transform, call=applying)
        return _frames.per_row(compute, data, transformer.inputs() + chosen.columns(), chosen)


def compare(formulas: Sequence[str], data: Any, **options: Unpack[FitOptions]) -> Comparison:
    """Fits `formulas` of one response to the same rows and folds, with a test where one nests the one before.

    The options are those of `fit`.
    """
    if isinstance(formulas, str):
        raise TypeError('formulas is a list, such as ["y ~ a", "y ~ a + b"]')
    with python_terms():
        chosen, formulas = Options(options, FitOptions), list(formulas)
        each = [_wanted(formula, chosen) for formula in formulas]
        wanted = None if None in each else [name for names in each for name in names or []]
        forms = _native.compare(formulas, _tables(wanted, data, chosen), chosen.call())
    result = Comparison(forms, _frames.library_of(data))
    warn(notes_of(result.to_dict()))
    return result


def merge(fits: Iterable[Fit], **options: Unpack[Running]) -> Fit:
    """The fit to the rows of all `fits` together. They must have one design, as `fit(first, data)` ensures."""
    fits = list(fits)
    if not all(isinstance(each, Fit) for each in fits):
        raise TypeError("merge takes a list of fits; `plumbfit.load` reads one from a file")
    if len({id(each) for each in fits}) < len(fits):
        raise ValueError("a fit is given twice, which would count its rows twice")
    with python_terms():
        model = _native.merge([each._model for each in fits], Options(options, Running).call())
    warn(model.notes())
    return Fit(model, fits[0]._library)


def load(path: AnyPath) -> Fit:
    """Reads a model file that `Fit.save` or `plumb fit -o` wrote."""
    return Fit(_native.Model.load(os.path.expanduser(path)))
