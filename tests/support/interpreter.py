"""A stand-in that rates and translates as a test decides, and a small benchmark in three languages."""

from lexiprobe.service import run
from support.lab import toml
from support.standin import prompt_of

ROWS = [
    ("dog", "cat", 2.1, "狗", "猫", 1.2, "Hund", "Katze", 1.7),
    ("street", "road", 5.2, "街", "路", 4.6, "Straße", "Weg", 4.1),
    ("sun", "moon", 1.5, "太阳", "月亮", 1.9, "Sonne", "Mond", 0.6),
    ("big", "huge", 5.5, "大", "巨大", 5.7, "groß", "riesig", 5.1),
    ("dog", "wolf", 3.9, "狗", "狼", 2.4, "Hund", "Wolf", 4.4),
    ("book", "door", 0.1, "书", "门", 0.4, "Buch", "Tür", 0.2),
    ("river", "sea", 2.8, "河", "海", 3.5, "Fluss", "Meer", 2.2),
    ("hand", "foot", 1.8, "手", "脚", 2.6, "Hand", "Fuß", 2.9),
    ("tea", "water", 2.4, "茶", "水", 1.5, "Tee", "Wasser", 3.3),
    ("horse", "cat", 0.9, "马", "猫", 0.7, "Pferd", "Katze", 1.1),
]
SETS = {language: [row[at : at + 3] for row in ROWS] for language, at in (("en", 0), ("zh", 3), ("de", 6))}
NAMES = {"English": "en", "Simplified Chinese": "zh", "German": "de", "French": "fr", "Russian": "ru", "Spanish": "es"}
PROMPTS = {
    "ask": {"template": "rate|{language}|{word1}|{word2}", "scale": [0, 6], "step": 0},
    "plain": {"template": "translate|{source_language}|{target_language}|{word}"},
}


class Interpreter:
    """Gives the gold translations and the human scores, unless `translate` or `rate` is replaced."""

    def __init__(self, lab, server, sets=SETS):
        self.lab, self.server, self.sets = lab, server, sets
        self.translate, self.rate = self.gold, self.human
        self.seed = None
        server.answer = self._answer

    def gold(self, source, target, word):
        for here, there in zip(self.sets[source], self.sets[target], strict=True):
            if word in here[:2]:
                return there[here.index(word)]
        return "zzz"

    def human(self, language, word1, word2):
        return next((score for *words, score in self.sets[language] if words == [word1, word2]), 3)

    def asked(self, kind):
        questions = [prompt_of(body).split("|") for body in self.server.requests]
        return [tuple(NAMES.get(part, part) for part in parts) for first, *parts in questions if first == kind]

    def write(self, *, repetitions=1, model=None, models=None, **experiment):
        """Writes sweep.toml, in which model `m` takes dataset `en` to dataset `zh`."""
        for language, rows in SETS.items():
            self.lab.write(f"{language}.csv", "word1,word2,score\n" + "".join(f"{a},{b},{x}\n" for a, b, x in rows))
        usual = {"kind": "round-trip", "source": "en", "target": "zh", "prompts": ["ask"], "embeddings": False}
        served = {"provider": "openai-compatible", "model": "toy", "base_url": self.server.url, "answer": "text"}
        datasets = {name: {"path": f"{name}.csv", "language": name, "scale": [0, 6]} for name in SETS}
        sweep = {
            "repetitions": repetitions,
            "models": {"m": served | (model or {})} | (models or {}),
            "datasets": {
                name: table | ({} if name == "en" else {"parallel_to": "en"}) for name, table in datasets.items()
            },
            "prompts": PROMPTS,
            "experiments": [usual | {"translation_prompt": "plain"} | experiment],
        }
        return self.lab.write("sweep.toml", toml(sweep))

    def run(self, offline=False, **settings):
        return run(self.write(**settings), offline=offline, progress=False)

    def value(self, metric, subset="", **where):
        return self.lab.metric(metric, subset, **where)["value"]

    def _answer(self, body):
        self.seed = body.get("seed")
        kind, language, second, third = prompt_of(body).split("|")
        if kind == "rate":
            return self.rate(NAMES[language], second, third)
        return self.translate(NAMES[language], NAMES[second], third)
