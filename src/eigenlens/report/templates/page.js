"use strict";

const REACH = 24; // How many pixels from a point its label still shows.
const ring = document.getElementById("ring");
const tip = document.getElementById("tip");
const spotsOfViews = new WeakMap();

function nearestSpot(view, event) {
  if (!spotsOfViews.has(view)) spotsOfViews.set(view, JSON.parse(view.dataset.spots));
  const box = view.querySelector("svg").getBoundingClientRect();
  let nearest = null;
  for (const [across, down, lines] of spotsOfViews.get(view)) {
    const x = box.left + across * box.width;
    const y = box.top + down * box.height;
    const distance = Math.hypot(x - event.clientX, y - event.clientY);
    if (distance < (nearest ? nearest.distance : REACH)) nearest = { x, y, lines, distance };
  }
  return nearest;
}

function moveTo(element, x, y) {
  element.style.left = `${x + scrollX}px`;
  element.style.top = `${y + scrollY}px`;
}

function showLabel(event) {
  const view = event.target.closest(".view");
  const spot = view && nearestSpot(view, event);
  ring.hidden = tip.hidden = !spot;
  if (!spot) return;
  tip.textContent = spot.lines.join("\n");
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = spot.y - tip.offsetHeight - 12;
  moveTo(ring, spot.x, spot.y);
  moveTo(tip, Math.max(4, Math.min(spot.x - tip.offsetWidth / 2, room)), above < 0 ? spot.y + 12 : above);
}

function offerChoice(select) {
  for (const figure of select.closest("section").querySelectorAll("figure:has(template)")) {
    const others = [...figure.querySelectorAll("template")].map((each) => each.content.firstElementChild);
    const views = [figure.querySelector(".view"), ...others];
    select.addEventListener("change", () => {
      figure.querySelector(".view").replaceWith(views[select.selectedIndex]);
      ring.hidden = tip.hidden = true;
    });
  }
  select.closest("label").hidden = false;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const before = heading.getAttribute("aria-sort");
  // At first names go from A, and numbers from the largest.
  const ascending = before ? before === "descending" : column === 0;
  const sign = ascending ? 1 : -1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) => {
    if (column === 0) return sign * collator.compare(a.textContent, b.textContent);
    const [x, y] = [a.dataset.order, b.dataset.order];
    return x && y ? sign * (x - y) : !x - !y; // Blanks come last.
  };
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
  for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

document.addEventListener("pointermove", showLabel);
document.addEventListener("pointerdown", showLabel);
document.querySelectorAll("select").forEach(offerChoice);
for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
