// Thumbnails of each finding's example, decompressed when the finding scrolls into view.

import { paintPanel } from "report/canvas.js";
import { findState } from "report/data.js";
import { createElement, getElement, setChildren } from "report/dom.js";
import { listOutputPanels } from "report/panels.js";
import { loadPictures } from "report/picture.js";
import { parseRoute } from "report/route.js";

const MAX_CANVAS_SIDE = 288;

export function observeThumbnails() {
  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      renderThumbnails(getElement(".thumbnails", target));
    }
  });
  for (const finding of document.querySelectorAll(".finding")) observer.observe(finding);
}

/** Fills `link` with the output images of the state that it points to. @param {HTMLElement} link */
async function renderThumbnails(link) {
  const route = parseRoute(link.getAttribute("href") ?? "");
  const state = findState(route.state);
  const picture = state && (await loadPictures(state))?.pictures[Number(route.runner)];
  if (!picture?.hasOutput) return;
  const [target, draw] = [picture.worstTarget ?? 0, picture.firstWrongDraw ?? picture.drawCount - 1];
  const { channels } = picture.getResult(target, draw);
  const { sample } = picture.getPosition(picture.findPixels("wrong", channels)[0] ?? 0);
  const panels = listOutputPanels(picture, target, draw).filter((panel) => picture.isWhole || panel.map);
  const figures = panels.map((panel) => {
    const canvas = createElement("canvas");
    paintPanel(canvas, panel, { target, mode: picture.chooseDefaultMode(channels), sample, maxSide: MAX_CANVAS_SIDE });
    return createElement("figure", {}, canvas, createElement("figcaption", {}, panel.title));
  });
  setChildren(link, figures);
}
