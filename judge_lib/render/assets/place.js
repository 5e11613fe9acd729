// The reader's place: the part of the page at the top of the window, and how far down that part.
// Unlike a count of pixels, it holds when the parts above it open, or formulas change their height.

history.scrollRestoration = "manual";

// The place that was last asked for holds until the reader scrolls, even if the page is still too
// short to show it.
let asked = null;

function currentPlace() {
  if (asked?.scrollY === scrollY) return asked.place;
  const parts = all("main :is(section, .case)[id]");
  const boxes = parts.map((part) => ({ id: part.id, box: part.getBoundingClientRect() }));
  const part = boxes.findLast(({ box }) => box.height && box.top <= 1);
  return part ? { id: part.id, share: -part.box.top / part.box.height } : { pixels: scrollY };
}

function goToPlace(place) {
  const box = document.getElementById(place.id)?.getBoundingClientRect();
  scrollTo(0, box?.height ? scrollY + box.top + place.share * box.height : (place.pixels ?? 0));
  asked = { place, scrollY };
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
    if (asked?.scrollY !== scrollY) asked = null;
    clearTimeout(timer);
    timer = setTimeout(save, 300);
  });
  addEventListener("beforeunload", save);
}
