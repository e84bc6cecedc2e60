import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.service import A_CENT_A_REQUEST, model_at, pairs_file, sweep_text, token_of

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        yield context.new_page()


def sign_in(page, person):
    page.get_by_label("Your token").fill(token_of(person))
    page.get_by_role("button", name="Sign in").click()


def test_a_sweep_is_submitted_watched_cancelled_and_read_on_the_page(page, lab, service, server):
    people = {"ana": {"budget": 50}, "rui": {"read_only": True}}
    service.configure(people, models={"m": model_at(server, concurrency=1, price=A_CENT_A_REQUEST)}).serve()
    faults, addresses = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.context.on("request", lambda request: addresses.append(request.url))
    page.goto(service.url)
    sign_in(page, "eve")
    expect(page.get_by_text("does not know that token")).to_be_visible()
    sign_in(page, "ana")
    expect(page.get_by_text("ana · $0.00 of $50.00 spent")).to_be_visible()

    run, sweep = page.get_by_role("button", name="Run"), page.get_by_label("Sweep", exact=True)
    sweep.fill(sweep_text())
    run.click()
    expect(page.get_by_text("datasets.mine.path: upload the file")).to_be_visible()

    server.latency = 0.1
    files = [lab.write("long.toml", sweep_text(repetitions=200)), lab.write("pairs.csv", pairs_file())]
    page.get_by_label("Files").set_input_files(files)
    expect(sweep).to_have_value(sweep_text(repetitions=200))
    run.click()
    card = page.get_by_role("article").filter(has_text="long")
    expect(card.locator(".state")).to_have_text("running")
    for _ in range(2):
        expect(card.locator(".count")).not_to_have_text(card.locator(".count").inner_text())
    card.get_by_role("button", name="Cancel").click()
    expect(card.locator(".state")).to_have_text("cancelled")
    expect(card.locator(".count")).to_have_text(f"{server.draws} of 2,000 draws")
    expect(card.locator(".spent")).to_contain_text(f"${server.draws / 100:.2f}")

    server.latency = 0
    sweep.fill(sweep_text(name=MARKUP, models={MARKUP: {"model": "m"}}))
    run.click()
    card = page.get_by_role("article").first
    expect(card.get_by_role("heading")).to_have_text(MARKUP)
    expect(card.locator(".state")).to_have_text("done")
    with page.expect_download() as download:
        card.get_by_role("link", name="metrics.csv").click()
    assert download.value.path().read_text(encoding="utf-8-sig").startswith("experiment,model,dataset")
    with page.context.expect_page() as opened:
        card.get_by_role("link", name="Report").click()
    expect(opened.value.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert opened.value.evaluate("origin") == "null", "the report is not of the service's origin"
    opened.value.close()

    service.kill()
    expect(page.get_by_text("The service does not answer")).to_be_visible()
    service.serve()
    expect(page.get_by_text("The service does not answer")).to_be_hidden()

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "rui")
    expect(page.get_by_role("article")).to_have_count(2)
    expect(run).to_be_hidden()
    assert faults == [] and page.context.cookies() == []
    assert all(address.startswith(service.url) and "token-of" not in address for address in addresses)


def test_another_site_in_the_same_browser_cannot_submit(page, lab, service, server):
    service.configure(models={"m": model_at(server)}).serve()
    submit = """async ([url, sweep, pairs]) => {
        const body = new FormData();
        body.append("sweep", new Blob([sweep]), "s.toml");
        body.append("files", new Blob([pairs]), "pairs.csv");
        await fetch(url, { method: "POST", body, mode: "no-cors" }).catch(() => {});
    }"""
    arguments = [f"{service.url}/v1/jobs", sweep_text(), pairs_file()]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=lab.folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        page.evaluate(submit, arguments)
        site.shutdown()
    assert service.get("/v1/jobs").json() == []

    page.goto(service.url)
    page.evaluate(submit, arguments)
    expect(page.get_by_role("article")).to_have_count(1)
