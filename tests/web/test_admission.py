"""Every path and address named here belongs to the test."""

import pytest

from lexiprobe.experiments.kinds import KINDS
from support.service import Service, model_at, pairs_file, sweep_text
from support.standin import StandIn


@pytest.fixture(scope="module")
def offered():
    server = StandIn()
    yield server
    server.close()


@pytest.fixture(scope="module")
def service(tmp_path_factory, offered):
    service = Service(tmp_path_factory.mktemp("service"))
    service.write("private.csv", pairs_file(stem="confidential"))
    models = {
        "m": model_at(offered, params={"max_tokens": 50, "temperature": 1}),
        "old": model_at(offered, model="twin", revision="1"),
        "new": model_at(offered, model="twin", revision="2"),
    }
    yield service.configure(models=models).serve("--host", "127.0.0.1")
    service.close()


@pytest.fixture
def refusal(service, offered):
    def refusal(sweep=None, files=None, **fields):
        jobs = service.folder / "responses.sqlite-jobs"
        before = set(jobs.iterdir()), len(offered.requests)
        detail = service.submit(sweep, files, status=400, **fields)["detail"]
        assert (set(jobs.iterdir()), len(offered.requests)) == before
        assert "confidential" not in detail
        return detail

    return refusal


def test_a_model_takes_no_key_that_belongs_to_the_server(refusal, server, service):
    keys = {
        "base_url": server.url,
        "api_key_env": "TOY_KEY",
        "serve": True,
        "price": {"input": 0, "output": 0},
        "tokenizer": str(service.folder),
        "device": "cpu",
        "concurrency": 4096,
        "requests_per_minute": 1e9,
        "batch": True,
        "a_key_of_next_year": 1,
    }
    for key, value in keys.items():
        assert f"models.m.{key}: a submitted sweep cannot set this" in refusal(sweep_text(models={"m": {key: value}}))
    for key in ("service_tier", "max_completion_tokens", "chat_template", "n"):
        assert f"models.m.params.{key}: a submitted" in refusal(sweep_text(models={"m": {"params": {key: 9}}}))
    assert "allows at most 50" in refusal(sweep_text(models={"m": {"params": {"max_tokens": 51}}}))
    assert not server.requests


def test_only_the_servers_models_can_be_named(refusal, service):
    local = {"provider": "transformers", "model": str(service.folder)}
    assert "none of this service's models fit" in refusal(sweep_text(models={"m": local}))
    assert "none of this service's models fit" in refusal(sweep_text(models={"m": {"provider": "vllm"}}))
    assert "several of this service's models" in refusal(sweep_text(models={"x": {"model": "twin"}}))
    assert "Choose from: m, new, old" in refusal(sweep_text(models={}))


def test_no_file_but_an_uploaded_one_can_be_named(refusal, service):
    private = service.folder / "private.csv"
    for path in (str(private), "../../../private.csv", "../sweep.toml", "private.csv", ["pairs.csv"]):
        recorded = {"m": {"provider": "recorded", "path": path}}
        assert "datasets.mine.path: upload the file" in refusal(sweep_text(dataset={"path": path}))
        assert "models.m.path: upload the file" in refusal(sweep_text(models=recorded))
        assert "labels: upload the file" in refusal(sweep_text({"labels": ["pairs.csv", path]}))
    assert "no dataset is named" in refusal(sweep_text({"datasets": [str(private)]}))
    assert "no prompt is named" in refusal(sweep_text({"prompts": [str(private)]}))
    assert "prompt_language" in refusal(sweep_text({"prompts": ["scale"], "prompt_language": "../../../private"}))
    assert "does not offer" in refusal(sweep_text({"embeddings": str(service.folder)}))
    assert "no slash" in refusal(sweep_text(name="../elsewhere"))


def test_a_round_trip_cannot_bring_in_the_default_embedding_model(refusal, service):
    trip = {"kind": "round-trip", "source": "mine", "target_language": "es"}
    assert "Set `embeddings` to false" in refusal(sweep_text(experiments=[trip]))

    job = service.submit(sweep_text(experiments=[trip | {"embeddings": False}]))
    draws = service.finished(job)["models"]["m"]
    assert draws["cached"] + draws["bought"] == draws["planned"] < job["models"]["m"]["planned"]


def test_templates_run_no_code(refusal):
    for template in ("{word1.__class__} {word2}", "{word1:>999999999} {word2}", "{word1[0]} {word2}"):
        prompts = {"short": {"template": template, "scale": [0, 6]}}
        assert "not a plain field name" in refusal(sweep_text(prompts=prompts))


def test_uploads_have_plain_names_and_limits(refusal, service):
    for name in ("../escaped.csv", str(service.folder / "escaped.csv"), "..", "~", " ~", "x" * 201):
        assert "cannot be a file's name" in refusal(files={name: "a,b,1"})
    assert not list(service.folder.rglob("escaped.csv"))
    assert "larger than 16 MiB" in refusal(files={"pairs.csv": bytes((16 << 20) + 1)})
    assert "at most 32 files" in refusal(files={f"{number}.csv": "a,b,1" for number in range(33)})
    assert "Save it as CSV" in refusal(files={"pairs.csv": b"PK\x03\x04"})
    assert "at most 1,000,000 bytes" in refusal("#" * 1_000_001)
    assert "at most 20,000,000" in refusal(sweep_text(repetitions=10_000), {"pairs.csv": pairs_file(2001)})
    assert refusal(budget="nan").startswith("budget:")


def test_mistakes_name_the_users_file_and_not_where_the_server_keeps_it(refusal, service):
    for detail in (refusal(files={"pairs.csv": pairs_file() + "cat,dog,high\n"}), refusal(b"\xe9\xe9 = 1")):
        assert detail.count("/") == 0 and "line" in detail, detail
    assert "not valid TOML" in refusal("models = ")
    assert "give a table here" in refusal("models = 3")
    assert "give a list" in refusal("[experiments]")


def test_a_sweep_may_vary_a_model_and_bring_recorded_ratings(service, offered):
    models = {
        "cold": {"model": "m", "params": {"temperature": 0}},
        "later": {"provider": "openai-compatible", "model": "twin", "revision": "2", "answer": "json"},
        "people": {"provider": "recorded", "path": "avaliações 1.csv"},
    }
    files = {"pairs.csv": pairs_file(5), "avaliações 1.csv": pairs_file(5)}
    offered.requests.clear()
    job = service.finished(service.submit(sweep_text(models=models), files))

    sent = {(body["model"], body.get("temperature"), "response_format" in body) for body in offered.requests}
    assert sent == {("toy", 0, False), ("twin", None, True)}
    assert {body["max_tokens"] for body in offered.requests if body["model"] == "toy"} == {50}
    assert ",people,mine," in service.get(f"/v1/jobs/{job['id']}/results/metrics.csv").text


def test_every_key_of_every_kind_of_experiment_has_been_judged(service):
    """A new key fails here until it is allowed in admission.py, or is listed in this test as unsafe."""
    for key in {key for kind in KINDS.values() for key in kind.settings.model_fields}:
        assert "cannot set this" not in service.submit(sweep_text({key: [[]]}), status=400)["detail"]
