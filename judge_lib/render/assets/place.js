// Scroll anchoring. A "place" is the element at the top of the window, and how far down it the
// reader is. Unlike a pixel offset, it stays right when text above it unfolds or is typeset.

history.scrollRestoration = "manual";

// The place that was last requested counts as current until the reader scrolls, even if the page
// is still too short to show it.
let requested = null;

function currentPlace() {
  if (requested?.scrollY === scrollY) return requested.place;
  const parts = all("main :is(section, .case)[id]").filter((part) => part.checkVisibility());
  const boxes = parts.map((part) => ({ id: part.id, box: part.getBoundingClientRect() }));
  const part = boxes.findLast(({ box }) => box.height && box.top <= 1);
  return part ? { id: part.id, share: -part.box.top / part.box.height } : { pixels: scrollY };
}

function goToPlace(place) {
  const box = document.getElementById(place.id)?.getBoundingClientRect();
  scrollTo(0, box?.height ? scrollY + box.top + place.share * box.height : (place.pixels ?? 0));
  requested = { place, scrollY };
}

function keepingPlace(change) {
  const place = currentPlace();
  change();
  goToPlace(place);
}

// Call `save` when scrolling pauses, and before the page is left. Browsers limit how often a page
// may write to its history.
function whenPlaceChanges(save) {
  let timer;
  addEventListener("scroll", () => {
    if (requested?.scrollY !== scrollY) requested = null;
    clearTimeout(timer);
    timer = setTimeout(save, 300);
  });
  addEventListener("beforeunload", save);
}
