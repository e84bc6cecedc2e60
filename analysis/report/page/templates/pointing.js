
// Shows what lies under the pointer: the items behind a dot, or the words of a mark.

const REACH = 7; // In the units of a figure, where a dot is 2 to 4 across.
const SAME_DOT = 2;
const MOST_NAMED = 5;
const tip = document.getElementById("tip");
let pointedAt;

function showTip(x, y, ...lines) {
  tip.replaceChildren(...lines);
  tip.hidden = false;
  const page = document.documentElement;
  tip.style.left = `${Math.max(4, Math.min(x + 12, page.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${y + 16 + tip.offsetHeight < innerHeight ? y + 16 : Math.max(4, y - 12 - tip.offsetHeight)}px`;
}

async function nameDots(figure, event) {
  const [labels, xs, ys] = await Promise.all(figure.dataset.points.split(" ").map(column));
  if (event !== pointedAt || !(labels && xs && ys)) return;
  const [left, xStep, foot, yStep] = figure.dataset.axes.split(" ").map(Number);
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(figure.getScreenCTM().inverse());
  const near = labels
    .map((_, at) => ({ at, away: Math.hypot(left + xStep * parseFloat(xs[at]) - pointer.x, foot + yStep * parseFloat(ys[at]) - pointer.y) }))
    .filter(({ away }) => away < REACH)
    .sort((a, b) => a.away - b.away);
  const items = near.filter(({ away }) => away < near[0].away + SAME_DOT);
  tip.hidden = true;
  if (!items.length) return;
  const lines = items.slice(0, MOST_NAMED).map(({ at }) => {
    const values = `${figure.dataset.x}: ${Number(xs[at])}\n${figure.dataset.y}: ${Number(ys[at])}`;
    return element("p", "", element("b", "", labels[at]), element("small", "", values));
  });
  if (items.length > MOST_NAMED) lines.push(element("p", "", `and ${counted(items.length - MOST_NAMED)} more here`));
  showTip(event.clientX, event.clientY, ...lines);
}

/** The note behind a mark may not be in view, so it is looked up among all the notes of its table. */
function explanation(mark) {
  if (mark.title) [mark.dataset.tip, mark.title] = [mark.title, ""];
  if (mark.dataset.tip) return mark.dataset.tip;
  const notes = listings.get(mark.closest(".listing").nextElementSibling)?.pieces ?? [];
  return notes.find(note => note.id === mark.hash?.slice(1))?.textContent;
}

function point(event) {
  pointedAt = event;
  const figure = event.target.closest?.("svg[data-points]");
  if (figure) return busyWith(nameDots(figure, event));
  const mark = event.target.closest?.("sup a, .flag, th[title]");
  const text = mark && explanation(mark);
  tip.hidden = true;
  if (text) showTip(mark.getBoundingClientRect().left, mark.getBoundingClientRect().bottom - 10, text);
}

for (const type of ["pointermove", "pointerdown", "focusin"]) document.addEventListener(type, point);
document.addEventListener("click", event => event.target.closest("sup a") && event.preventDefault());
document.addEventListener("keydown", event => event.key === "Escape" && (tip.hidden = true));
document.addEventListener("scroll", () => (tip.hidden = true), true);
