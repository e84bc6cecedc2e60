"""The prompts, replies and ratings of a round trip that the report shows one by one."""

from collections.abc import Iterable, Iterator

from ...analysis.blocks import Case, Cases, Numbers
from ...analysis.cells import scale_text
from ...analysis.experiment_results import ItemRatings, SentPrompt
from ...analysis.findings import NO_SCOPE, Scope
from ...analysis.round_trip.data import IS_OK, RoundTripData
from ...analysis.round_trip.shifts import largest_disagreements, shifts_of
from ...common.exchange import Message
from ...common.items import PAIR
from .frames import pairs_of
from .run import RoundTripPlan

_SHOWN_REPLIES = 10


def disagreement_cases(data: RoundTripData, plan: RoundTripPlan) -> Iterator[Cases]:
    """The prompts and replies behind the largest disagreements."""
    if not data.has_gold or data.words is None:
        return
    languages = {"source": plan.source.language, "target": _target_language(data, plan)}
    for number, name in enumerate(data.scales):
        cases = []
        for place in largest_disagreements(*shifts_of(data, name)):
            own = data.ratings.filter(prompt=name, id=data.pairs["id"][place])
            for step, language in languages.items():
                draws = own.filter(step=step)
                pair = pairs_of(draws)[0]
                asked = _as_text(plan.prompts[language][number].question(pair))
                shown = draws["reply", "status"].head(_SHOWN_REPLIES).rows()
                said = [f"{reply or ''} ({status})".strip() for reply, status in shown]
                cases.append(Case(PAIR.label(pair), asked, said, scope=data.scope(name), total_replies=len(draws)))
        if cases:
            group = "Prompts and replies"
            caption = "Each of the largest disagreements, in the source language and then in the target."
            yield Cases(
                f"{group}: {data.title(name)}", caption, cases, folded=True, group=group, scope=data.scope(name)
            )


def sent_prompts(data: RoundTripData, plan: RoundTripPlan) -> Iterator[SentPrompt]:
    """Each prompt in each language and direction, as this model was sent it for the first words that it answered."""
    if data.translations is None:
        return
    home, abroad = plan.source.language, _target_language(data, plan)
    for language, steps in ((home, ["source"]), (abroad, ["target", "translated"])):
        rated = data.ratings.filter(IS_OK, data.ratings["step"].is_in(steps))
        for name, prompt in zip(data.scales, plan.prompts[language], strict=True):
            for pair in pairs_of(rated.filter(prompt=name).head(1)):
                yield SentPrompt(f"{name} ({language})", PAIR.label(pair), _as_text(prompt.question(pair)))
    for step, direction in zip(("forward", "back"), plan.directions[abroad], strict=True):
        for word in data.translations.filter(IS_OK, step=step)["asked"].head(1):
            name = f"{data.translation_prompt} ({direction.source} to {direction.target})"
            yield SentPrompt(name, word, _as_text(direction.messages(word)))


def item_ratings(all_data: Iterable[RoundTripData]) -> list[ItemRatings]:
    """The mean ratings of the source pairs and of their gold translations, for the report's word search."""
    lists: dict[tuple[str, tuple[str, ...]], tuple[dict[Scope, Numbers], dict[Scope, str]]] = {}
    for data in all_data:
        for (step, human), human_scale in zip(data.human_scores.items(), data.human_scales, strict=False):
            dataset, prefix = (data.source, "") if step == "source" else (data.target, "target_")
            labels = tuple(map(PAIR.label, data.pairs.select(f"{prefix}word1", f"{prefix}word2").rows()))
            ratings, scales = lists.setdefault((dataset, labels), ({NO_SCOPE: human}, {}))
            scales[NO_SCOPE] = scale_text(human_scale)
            for prompt, scale in data.scales.items():
                scope = Scope(data.model, dataset, prompt)
                ratings[scope], scales[scope] = data.mean_ratings(prompt, step), scale_text(scale)
    return [ItemRatings(*items, *rated) for items, rated in lists.items()]


def _target_language(data: RoundTripData, plan: RoundTripPlan) -> str:
    return next(target.language for target in plan.targets if target.name == data.target)


def _as_text(messages: Iterable[Message]) -> str:
    return "\n\n".join(f"[{role}]\n{content}" for role, content in messages)
