// Names and messages come from other people and from models, so they are only ever set as text.

const POLL_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 15000;
const JOBS_IN_PAGE = 50;

const $ = (selector, within = document) => within.querySelector(selector);
const count = (number) => number.toLocaleString("en-US");
const cards = new Map();
let jobsShown = JOBS_IN_PAGE;
let sweepName = "sweep.toml";
let latestRefresh = 0;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail ?? `The service answered ${status}.`);
    this.status = status;
  }
}

async function api(path, options = { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) }) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  const response = await fetch(`v1/${path}`, { headers, ...options });
  if (response.ok) return response.json();
  throw new Refusal(response.status, (await response.json().catch(() => ({}))).detail);
}

function dollars(amount) {
  if (amount > 0 && amount < 0.0001) return "under $0.0001";
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  return `$${amount.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

function spending({ spent, budget }) {
  return budget === null ? dollars(spent) : `${dollars(spent)} of ${dollars(budget)}`;
}

// Text that has not changed is left alone, so that it can be selected and copied.
function say(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text ?? "";
  element.hidden = !text;
}

function copyOf(template) {
  return $(template).content.firstElementChild.cloneNode(true);
}

async function refresh() {
  const mine = ++latestRefresh;
  try {
    const overview = await api("overview");
    const jobs = await api(`jobs?limit=${jobsShown}`);
    if (mine !== latestRefresh) return;
    showSignedIn(overview);
    showJobs(jobs, overview);
    say($("#connection"), "");
  } catch (error) {
    if (mine !== latestRefresh) return;
    if (error.status === 401) showSignIn();
    else say($("#connection"), error.status ? error.message : "The service does not answer. Trying again.");
  }
}

function showSignIn() {
  if (sessionStorage.getItem("token")) say($("#sign-in .problem"), "The service does not know that token.");
  sessionStorage.removeItem("token");
  $("#sign-in").hidden = false;
  for (const part of ["main", "#account", "#sign-out", "#connection"]) $(part).hidden = true;
}

function showSignedIn(overview) {
  const labels = Object.keys(overview.models);
  const who = overview.needs_token ? `${overview.person} · ` : "";
  say($("#account"), who + (overview.read_only ? "read-only" : `${spending(overview)} spent`));
  say($("#replies"), `${count(overview.replies)} replies in the shared cache`);
  $("#sign-in").hidden = true;
  $("#sign-out").hidden = !overview.needs_token;
  $("main").hidden = false;
  $("#submit").hidden = overview.read_only || !labels.length;
  $("#no-models").hidden = labels.length > 0;
  showModels(overview.models);
  if (labels.length && !$("#sweep").defaultValue) $("#sweep").defaultValue = exampleSweep(labels[0]);
}

function exampleSweep(label) {
  const key = /^[\w-]+$/.test(label) ? label : JSON.stringify(label);
  return `name = "first-look"\nrepetitions = 3\n\n[models.${key}]\n\n[[experiments]]\nkind = "rating"\ndatasets = ["mc30"]\n`;
}

function showModels(models) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const parts = Object.entries(models).flatMap(([label, { provider, model, revision, answer, params }]) => {
    const settings = Object.entries(params).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
    const facts = [provider, model, revision, `${answer} answers`, ...settings];
    return [element("dt", label), element("dd", facts.filter(Boolean).join(" · "))];
  });
  if (parts.map((part) => part.textContent).join("") !== $("#models").textContent) $("#models").replaceChildren(...parts);
}

function showJobs(jobs, overview) {
  const list = $("#jobs");
  jobs.forEach((job, place) => {
    if (!cards.has(job.id)) cards.set(job.id, newCard(job));
    const card = cards.get(job.id);
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
    showJob(card, job, overview);
  });
  while (list.children.length > jobs.length) list.lastElementChild.remove();
  $("#no-jobs").hidden = jobs.length > 0;
  $("#older").hidden = jobs.length < jobsShown;
}

function newCard(job) {
  const card = copyOf("#job");
  const submitted = new Date(job.submitted).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  say($("h3", card), job.name);
  say($(".byline", card), `${job.person} · ${submitted} · ${job.id}`);
  $(".cancel", card).addEventListener("click", async () => {
    await api(`jobs/${job.id}/cancel`, { method: "POST" }).catch((error) => alert(`Not cancelled: ${error.message}`));
    await refresh();
  });
  return card;
}

function showJob(card, job, overview) {
  const models = Object.entries(job.models);
  const unpriced = models.some(([, draws]) => !draws.priced);
  card.dataset.state = job.state;
  say($(".state", card), job.state);
  say($(".spent", card), !unpriced ? spending(job) : job.spent ? `${spending(job)} and an unknown cost` : "cost unknown");
  say($(".problem", card), job.problem);
  const rows = $(".draws", card);
  models.forEach(([label, draws], place) => {
    showDraws(rows.children[place] ?? rows.appendChild(copyOf("#draws")), label, draws, job.problem);
  });
  const links = { ".report": "results/report.html", ".metrics": "results/metrics.csv", ".archive": "results.zip" };
  for (const [link, path] of Object.entries(links)) {
    Object.assign($(link, card), { href: `v1/jobs/${job.id}/${path}?ticket=${job.ticket}`, hidden: !job.files.length });
  }
  $(".cancel", card).hidden = !["queued", "running"].includes(job.state) || job.person !== overview.person;
}

function showDraws(row, label, { planned, cached, bought, failed_attempts, note }, problem) {
  say($(".label", row), label);
  say($(".count", row), `${count(cached + bought)} of ${count(planned)} draws`);
  Object.assign($("progress", row), { max: planned || 1, value: cached + bought, ariaLabel: label });
  const facts = [
    cached && `${count(cached)} from the cache`,
    failed_attempts && `${count(failed_attempts)} failed ${failed_attempts === 1 ? "attempt" : "attempts"}`,
    !problem && note,
  ];
  say($(".hint", row), facts.filter(Boolean).join(" · "));
}

const isSweep = (file) => file.name.toLowerCase().endsWith(".toml");

$("#files").addEventListener("change", async ({ target }) => {
  const sweep = [...target.files].find(isSweep);
  if (sweep) [sweepName, $("#sweep").value] = [sweep.name, await sweep.text()];
});

$("#submit").addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData();
  body.append("sweep", new Blob([$("#sweep").value]), sweepName);
  for (const file of $("#files").files) if (!isSweep(file)) body.append("files", file);
  if ($("#budget").value) body.append("budget", $("#budget").value);
  say($("#submit .problem"), "");
  $("#submit button").disabled = true;
  try {
    await api("jobs", { method: "POST", body });
    await refresh();
  } catch (error) {
    const cure = "If a file has changed since you chose it, choose it again.";
    say($("#submit .problem"), error.status ? error.message : `The request failed. ${cure}`);
  } finally {
    $("#submit button").disabled = false;
  }
});

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("#token").value.trim());
  $("#token").value = "";
  say($("#sign-in .problem"), "");
  refresh();
});

$("#sign-out").addEventListener("click", () => {
  sessionStorage.removeItem("token");
  location.reload();
});

$("#older").addEventListener("click", () => {
  jobsShown += JOBS_IN_PAGE;
  refresh();
});

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
