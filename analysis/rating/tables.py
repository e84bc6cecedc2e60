"""A rating experiment's numbers as tables that stay readable with many models and datasets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ..findings import Cell, Metric, Table
from .matrices import RatingMatrix
from .metrics import Scores, by_sample

LONGEST_OPEN_TABLE = 40
_NAMES = ("Model", "Dataset", "Prompt")
_HEADLINE = ("spearman", "pearson", "kendall", "coverage")
_INTERVALS = "Brackets hold 95% intervals from a bootstrap over pairs."


def headline(sheets: Sequence[RatingMatrix], scores: Scores) -> list[Table]:
    """One table; or where that would be long, one row for each model, and a folded table for each dataset."""
    if len(sheets) <= LONGEST_OPEN_TABLE:
        return [_correlations("Correlation with human ratings", sheets, scores)]
    details = [
        replace(
            _correlations(f"Correlation with human ratings: {sample.name}", group, scores),
            folded=True,
            group="Correlation with human ratings",
        )
        for sample, group in by_sample(sheets).items()
    ]
    return [_overview(sheets, scores), *details]


def _names(sheet: RatingMatrix) -> list[Cell]:
    return [sheet.model, sheet.sample.name, sheet.prompt]


def _correlations(title: str, sheets: Sequence[RatingMatrix], scores: Scores) -> Table:
    rows: list[list[Cell]] = []
    caption = "Each pair's mean rating against its human score. Coverage is the share of draws that gave a rating. "
    caption += _INTERVALS
    for sample, group in by_sample(sheets).items():
        for sheet in sorted(group, key=scores.spearman, reverse=True):
            found = [scores.of_sheet[sheet][metric, ""] for metric in _HEADLINE]
            rows.append([*_names(sheet), *found, found[0].n])
        if ceiling := scores.ceilings.get(sample):
            rows.append(["human ceiling", sample.name, "", ceiling, None, None, None, ceiling.n])
    if any(sheet.sample in scores.ceilings for sheet in sheets):
        caption += " The human ceiling is how well one rater agrees with the mean of the others."
    return Table(title, caption, [*_NAMES, "Spearman", "Pearson", "Kendall", "Coverage", "Pairs"], rows)


def mean_spearman(sheets: Sequence[RatingMatrix], scores: Scores) -> float | None:
    values = [row.value for sheet in sheets if (row := scores.get(sheet, "spearman")) and row.value is not None]
    return fmean(values) if values else None


def _overview(sheets: Sequence[RatingMatrix], scores: Scores) -> Table:
    by_model = [[sheet for sheet in sheets if sheet.model == model] for model in dict.fromkeys(s.model for s in sheets)]
    by_model.sort(key=lambda own: 2 if (mean := mean_spearman(own, scores)) is None else -mean)
    columns = ["Model", "Mean Spearman", "Defined", "Coverage", "Best prompt", "Mean with it"]
    if len({sheet.prompt for sheet in sheets} - {""}) < 2:
        del columns[-2:]
    return Table(
        "Correlation with human ratings, by model",
        "Plain means of Spearman's correlation over the datasets and prompts where it is defined. They are for finding "
        "your way: the intervals, the tests and the warnings are in each dataset's own table.",
        columns,
        [_overview_row(own, scores)[: len(columns)] for own in by_model],
    )


def _overview_row(own: Sequence[RatingMatrix], scores: Scores) -> list[Cell]:
    model, overall = own[0].model, mean_spearman(own, scores)
    prompts = {
        prompt: value
        for prompt in dict.fromkeys(sheet.prompt for sheet in own)
        if (value := mean_spearman([sheet for sheet in own if sheet.prompt == prompt], scores)) is not None
    }
    best = max(prompts, key=prompts.__getitem__, default="")
    note = "none of its correlations is defined" if overall is None else ""
    rated = sum(sheet.statuses["ok"] for sheet in own) / sum(sheet.ratings.size for sheet in own)
    return [
        model,
        Metric(model=model, metric="spearman", value=overall, note=note),
        f"{sum(scores.spearman(sheet) >= -1 for sheet in own)} of {len(own)}",
        Metric(model=model, metric="coverage", value=rated),
        best,
        prompts.get(best),
    ]


def prompt_tables(sheets: Sequence[RatingMatrix], scores: Scores) -> list[Table]:
    prompts = list(dict.fromkeys(sheet.prompt for sheet in sheets if sheet.prompt))
    if len(prompts) < 2:
        return []
    relations = Counter(language for language, relation, prompt in scores.prompt_table if relation and not prompt)
    rows: list[list[Cell]] = [
        [language, relation or "all", prompt or "all", row, row.n]
        for (language, relation, prompt), row in scores.prompt_table.items()
        if relation or relations[language] > 1
    ]
    caption = (
        "The mean of each repetition's own Pearson correlation with people, averaged over models and datasets, by the "
        f"language of the words, then relation, then prompt. {_INTERVALS}"
    )
    opened: dict[tuple[str, str], list[Cell]] = {}
    for sheet in sheets:
        if sheet.prompt:
            names: list[Cell] = [sheet.model, sheet.sample.name]
            opened.setdefault((sheet.model, sheet.sample.name), names).append(
                scores.get(sheet, "pearson_per_repetition")
            )
    return [
        Table("Prompt table", caption, ["Language", "Relation", "Prompt", "Pearson", "Correlations averaged"], rows),
        Table(
            "Prompt table, by model and dataset",
            "The correlations that the prompt table averages.",
            ["Model", "Dataset", *prompts],
            list(opened.values()),
            folded=True,
        ),
    ]


def differences(scores: Scores) -> list[Table]:
    return [*_differences("model", scores.between_models), *_differences("prompt", scores.between_prompts)]


def _differences(what: str, rows: Sequence[Metric]) -> list[Table]:
    """One table, or where that would be long, one for each dataset."""
    caption = (
        f"Spearman's correlation with people, less that of the other {what}, over the pairs that both rated. p is from "
        f"a paired bootstrap, with Holm's correction over all comparisons of {what}s on that dataset. The intervals "
        "are not corrected."
    )
    tables: dict[str, list[list[Cell]]] = {}
    for row in rows:
        title = f"Differences between {what}s" + (f": {row.dataset}" if len(rows) > LONGEST_OPEN_TABLE else "")
        cells: list[Cell] = [row.model, row.dataset, row.prompt, row.versus, row, row.n]
        tables.setdefault(title, []).append(cells)
    columns, folded = [*_NAMES, f"Other {what}", "Difference", "Pairs"], len(rows) > LONGEST_OPEN_TABLE / 4
    return [
        Table(title, caption, columns, cells, folded=folded, group=f"Differences between {what}s")
        for title, cells in tables.items()
    ]


def details(sheets: Sequence[RatingMatrix], scores: Scores) -> list[Table]:
    parts = sorted({part for sheet in sheets for part in sheet.sample.parts_of_speech})
    steadiness = {
        "Pearson per repetition": ("pearson_per_repetition", ""),
        "ICC": ("icc", ""),
        "Scale use": ("scale_use", ""),
        "Probability mass": ("probability_mass", ""),
    }
    order = {
        "Change": ("order_effect", ""),
        "Size of change": ("order_effect_size", ""),
        "Size from noise alone": ("order_effect_size_chance", ""),
        "Spearman, swapped": ("spearman", "order=swapped"),
    }
    tables = [
        (
            "Word order",
            "A pair's mean rating with its words swapped, less that in the dataset's order, in points of the prompt's "
            "scale. p has Holm's correction over this table.",
            order,
        ),
        (
            "Repetitions and use of the scale",
            "ICC(1,1) is the agreement among repetitions. Scale use is 1 where all points are used equally often, and "
            "one over their number where a single one is. Probability mass is what the scale's tokens held.",
            steadiness,
        ),
        (
            "By part of speech",
            "Spearman's correlation with people.",
            {part.capitalize(): ("spearman", f"pos={part}") for part in parts},
        ),
    ]
    return [table for each in tables for table in _table_of(*each, sheets, scores)]


def _table_of(
    title: str, caption: str, columns: dict[str, tuple[str, str]], sheets: Sequence[RatingMatrix], scores: Scores
) -> list[Table]:
    """Without empty rows and columns."""
    columns = {name: key for name, key in columns.items() if any(scores.get(sheet, *key) for sheet in sheets)}
    rows: list[list[Cell]] = []
    for sheet in sheets:
        if any(found := [scores.get(sheet, *key) for key in columns.values()]):
            rows.append([*_names(sheet), *found])
    return [Table(title, caption, [*_NAMES, *columns], rows, folded=True)] if rows else []
