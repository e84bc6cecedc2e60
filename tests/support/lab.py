"""A researcher's folder, and the `lexiprobe` command run in it."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import polars as pl

COMMAND = Path(sys.executable).with_name("lexiprobe")
IDENTITY = ("experiment", "model", "dataset", "prompt", "versus", "subset", "metric")


def toml(table):
    """The lines of a table's body."""

    def value(item):
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{json.dumps(key)} = {value(inner)}" for key, inner in item.items()) + " }"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item, ensure_ascii=False)

    return "\n".join(f"{json.dumps(key)} = {value(item)}" for key, item in table.items() if item is not None)


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "responses.sqlite"
        self.results = folder / "results" / "sweep"
        self._processes = []
        folder.mkdir(exist_ok=True)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def rating_sweep(self, server, *, pairs=20, repetitions=1, models=None, experiments=None, **model):
        """Writes sweep.toml: model `m` rates pairs such as a7 and b7, of dataset `mine`, with prompt `short`."""
        self.write("pairs.csv", "word1,word2,score\n" + "".join(f"a{i},b{i},{i * 7 % 11}\n" for i in range(pairs)))
        usual = {"provider": "openai-compatible", "model": "toy", "base_url": server.url, "answer": "text"} | model
        rating = {"kind": "rating", "datasets": ["mine"], "prompts": ["short"]}
        sweep = {
            "repetitions": repetitions,
            "models": {label: usual | own for label, own in (models or {"m": {}}).items()},
            "datasets": {"mine": {"path": "pairs.csv", "language": "en", "scale": [0, 10]}},
            "prompts": {"short": {"template": "Rate {word1} and {word2} from {min} to {max}.", "scale": [0, 6]}},
            "experiments": [rating | own for own in experiments or [{}]],
        }
        return self.write("sweep.toml", toml(sweep))

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.folder} | options
        self._processes.append(subprocess.Popen([COMMAND, *map(str, arguments)], **options))
        return self._processes[-1]

    def finish(self, process, status=0):
        """Checks the exit status and gives all that was printed."""
        output = "".join(process.communicate(timeout=600))
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def lexiprobe(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def run(self, *flags, status=0):
        return self.lexiprobe("run", "sweep.toml", *flags, status=status)

    def metrics(self):
        numbers = dict.fromkeys(("value", "ci_low", "ci_high", "p_value"), pl.Float64) | {"n": pl.Int64}
        return pl.read_csv(self.results / "metrics.csv", infer_schema=False, schema_overrides=numbers)

    def metric(self, metric, subset="", **where):
        """The one row of metrics.csv that fits."""
        rows = self.metrics().with_columns(pl.col(*IDENTITY, "note").fill_null(""))
        return rows.row(
            by_predicate=pl.all_horizontal(
                pl.col(key) == wanted for key, wanted in {"metric": metric, "subset": subset, **where}.items()
            ),
            named=True,
        )

    def observations(self, name="ratings"):
        return pl.read_parquet(self.results / f"{name}.parquet")

    def manifest(self):
        return json.loads((self.results / "manifest.json").read_text())

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
