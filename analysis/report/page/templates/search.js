
// Finds the items that hold a word, and shows every rating of them.

const MOST_FOUND = 24;
const wordField = document.getElementById("word");
const columns = new Map();

/** A packed column of labels or numbers, one for each item. */
async function column(key) {
  if (!columns.has(key)) columns.set(key, (await unpacked(key))?.split("\n"));
  return columns.get(key);
}

/** Text without capitals, accents or the marks that steer its direction. */
const folded = text => text.normalize("NFD").replace(/[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u2066-\u2069]/g, "").toLowerCase();

/** 0 if the label is the word, 1 if it holds it as a whole word, and 2 if it only holds its letters. */
function closeness(label, word) {
  const spaced = text => ` ${text.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim()} `;
  return label === word ? 0 : spaced(label).includes(spaced(word)) ? 1 : 2;
}

const isChosen = (noun, number) => number === null || fits({ dataset: { [noun]: String(number) } });

async function matches(lists, word) {
  const byCloseness = [[], [], []];
  for (const list of lists.filter(each => isChosen("dataset", each.dataset))) {
    list.folded ??= folded(await unpacked(list.labels)).split("\n");
    list.folded.forEach((label, position) => {
      if (label.includes(word)) byCloseness[closeness(label, word)].push({ list, position });
    });
  }
  return byCloseness.flat();
}

async function itemCard({ list, position }) {
  const rows = [];
  for (const rater of list.raters.filter(each => isChosen("model", each.model))) {
    const value = (await column(rater.values))[position];
    const rating = value ? Number(value).toFixed(3) : element("i", "", "not rated");
    rows.push(element("tr", "", element("td", "text", rater.name), element("td", "", rating), element("td", "text", rater.scale)));
  }
  const headings = element("tr", "", element("th", "text", "Rater"), element("th", "", "Mean"), element("th", "text", "Scale"));
  const table = element("table", "", element("thead", "", headings), element("tbody", "", ...rows));
  const label = (await column(list.labels))[position];
  return element("article", "", element("h3", "", label), element("p", "caption", list.title), table);
}

let searchIndex;
let latestSearch = 0;

async function search() {
  const [section, typed, turn] = [document.getElementById("found"), wordField.value.trim(), ++latestSearch];
  section.hidden = !typed;
  if (!typed) return;
  searchIndex ??= JSON.parse(await unpacked(wordField.dataset.index));
  const found = await matches(searchIndex, folded(typed));
  const cards = await Promise.all(found.slice(0, MOST_FOUND).map(itemCard));
  if (turn !== latestSearch) return;
  const count = found.length === 1 ? "One item holds" : `${counted(found.length)} items hold`;
  const cut = found.length > MOST_FOUND ? ` These are the ${MOST_FOUND} closest matches.` : "";
  section.querySelector("bdi").textContent = `“${typed}”`;
  section.querySelector(".caption").textContent = `${found.length ? count : "No item holds"} it.${cut}`;
  section.querySelector(".items").replaceChildren(...cards);
}

if (wordField) {
  wordField.addEventListener("input", () => {
    scrollTo(0, 0);
    busyWith(search());
  });
  menus.forEach(menu => menu.addEventListener("change", () => busyWith(search())));
}
