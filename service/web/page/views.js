// Shows one view of the page at a time. The address's #fragment says which, so Back and Reload work.

import { $, all, say } from "./dom.js";

export function showView() {
  const link = all("nav a").find((each) => each.hash === location.hash && each.offsetParent) ?? $("nav a");
  const view = $(`${link.hash}-view`);
  if (!view.hidden) return;
  for (const each of all("nav a")) {
    each.ariaCurrent = each === link ? "page" : null;
    $(`${each.hash}-view`).hidden = each !== link;
  }
  say($("#news"), "");
  $("h2", view).focus({ preventScroll: true });
  scrollTo(0, 0);
}

export function goTo(view) {
  location.hash = view;
  showView();
}

/** Shows the jobs, under a line that says what has just happened. */
export function announce(news) {
  goTo("jobs");
  say($("#news"), news);
  scrollTo(0, 0);
}

addEventListener("hashchange", showView);
