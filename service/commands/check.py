"""`lexiprobe check`."""

from typing import Annotated

import typer

from ...common.errors import InputError, LexiprobeError
from ..wording import printable
from .options import SweepFile


def check(
    sweep_file: SweepFile,
    all_modes: Annotated[
        bool, typer.Option("--all-modes", help="Try each answer mode that the provider has, one request for each.")
    ] = False,
) -> None:
    """Send one short request to each model, and print what works. Nothing is cached.

    Example: lexiprobe check sweep.toml
    """
    import uvloop

    from ...clients import Model, answer_mode, check_ready
    from ...clients.trial import try_models
    from ..sweep import Sweep
    from .output import print_table

    models = {label: model for label, model in Sweep.load(sweep_file).models.items() if isinstance(model, Model)}
    mistakes = []
    for label, model in models.items():
        try:
            check_ready(model)
        except InputError as error:
            mistakes.append(f"models.{label}: {error}")
    if mistakes:
        raise InputError("\n".join(mistakes))
    if not models:
        typer.echo("Every model in this sweep is recorded, so there is nothing to ask.")
        return

    trials = uvloop.run(try_models(models, all_modes=all_modes))
    print_table(
        ("model", "answer", "result", "reply", "served as", "tokens in", "tokens out", "seconds"),
        (
            (
                *(trial.label, trial.mode, "fails" if trial.problem else "works", trial.shown, trial.served_model),
                *("" if tokens is None else str(tokens) for tokens in (trial.usage.input, trial.usage.output)),
                f"{trial.seconds:.1f}",
            )
            for trial in trials
        ),
    )
    failed = [trial for trial in trials if trial.problem]
    for trial in failed:
        typer.echo(printable(f"{trial.label} ({trial.mode}): {trial.problem}"), err=True)
    if unusable := dict.fromkeys(trial.label for trial in failed if trial.mode == answer_mode(models[trial.label])):
        raise LexiprobeError(f"not working as set in {sweep_file}: {', '.join(unusable)}.")
