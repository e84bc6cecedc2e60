"""What a reader should take away from a rating experiment, with no winner named that the tests do not support."""

from collections.abc import Sequence

import numpy as np

from ..findings import Metric
from .matrices import RatingMatrix
from .metrics import Scores, are_rivals, by_sample

_DATASETS_IN_WORDS = 4
_LEVEL = 0.05


def sentences(sheets: Sequence[RatingMatrix], scores: Scores) -> list[str]:
    groups = by_sample(sheets)
    if len(groups) > _DATASETS_IN_WORDS:
        found = [*_best_overall(sheets, scores, len(groups)), *_differences("models", scores.between_models)]
    else:
        found = [_best_on_one_dataset(group, scores) for group in groups.values()]
    return [*found, *_differences("prompts", scores.between_prompts)]


def _differences(what: str, rows: Sequence[Metric]) -> list[str]:
    if not (p_values := [row.p_value for row in rows if row.p_value is not None]):
        return []
    clear, test = sum(p_value < _LEVEL for p_value in p_values), f"(p < {_LEVEL} after Holm's correction)"
    if not clear:
        return [f"No paired comparison of {what}, of {len(p_values):,} made, shows a difference {test}."]
    return [
        f"{clear:,} of {len(p_values):,} paired comparisons of {what} show{'s' * (clear == 1)} a difference {test}."
    ]


def _best_overall(sheets: Sequence[RatingMatrix], scores: Scores, datasets: int) -> list[str]:
    """Among the models whose every correlation is defined, since other means cover other data."""
    models: dict[str, list[float]] = {}
    for sheet in sheets:
        models.setdefault(sheet.model, []).append(scores.spearman(sheet))
    best = max(models, key=lambda model: np.mean(models[model]))
    if not np.isfinite(value := np.mean(models[best])):
        return []
    rank = ", the highest of any model with no undefined correlation" if len(models) > 1 else ""
    return [f"Over {datasets} datasets, {best} has a mean Spearman correlation with people of {value:.2f}{rank}."]


def _best_on_one_dataset(sheets: Sequence[RatingMatrix], scores: Scores) -> str:
    best = max(sheets, key=scores.spearman)
    row = scores.of_sheet[best]["spearman", ""]
    if row.value is None:
        return f"On {best.sample.name}, no correlation with people is defined."
    interval = "" if row.ci_low is None else f"95% interval {row.ci_low:.2f} to {row.ci_high:.2f}, "
    verb = "has the highest correlation with people:" if len(sheets) > 1 else "correlates with people at"
    parts = [f"On {best.sample.name}, {best.rater} {verb} Spearman {row.value:.2f} ({interval}{row.n:,} pairs)."]
    parts += _runner_up(best, sheets, scores)
    if (ceiling := scores.ceilings.get(best.sample)) and ceiling.value is not None:
        parts.append(f"One human rater reaches {ceiling.value:.2f} against the others.")
    return " ".join(parts)


def _runner_up(best: RatingMatrix, sheets: Sequence[RatingMatrix], scores: Scores) -> list[str]:
    """The best of the other models that were tested against the first."""
    rivals = [each for each in sheets if are_rivals(best, each) and np.isfinite(scores.spearman(each))]
    if not rivals:
        return []
    second = max(rivals, key=scores.spearman)
    wanted = best.sample.name, best.prompt or second.prompt, {best.model, second.model}
    test = next(row for row in scores.between_models if (row.dataset, row.prompt, {row.model, row.versus}) == wanted)
    has_other_prompts = best.prompt and any(each.prompt not in ("", best.prompt) for each in sheets)
    lead = "Next, leaving the other prompts aside," if has_other_prompts else "Next"
    sentence = f"{lead} is {second.rater} at {scores.spearman(second):.2f}"
    if test.p_value is None:
        return [f"{sentence}."]
    return [f"{sentence}; the paired test {'tells' if test.p_value < _LEVEL else 'does not tell'} them apart."]
