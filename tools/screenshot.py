"""Draw docs/review.png: the review page on the example shop. It needs chromium on PATH.

python -m tools.screenshot
"""

import shutil
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import cosimdb
from tools.serve_speed import HOST, serving

DOCS = Path(__file__).parent.parent / "docs"
ARRIVALS = [
    "Waterproof paddling jacket with neoprene cuffs",
    "Folding stove for the tent porch",
    "Self-inflating pillow",
    "Down boots for winter nights in the tent",
    "Fishing vest with foam flotation",
    "Split paddle for a folding kayak",
    "Lightweight rain shelter",
    "Insulated jacket for sailing",
]


def main() -> None:
    with TemporaryDirectory() as scratch:
        store = cosimdb.open(Path(scratch) / "outdoor-shop")
        store.ingest(DOCS / "example/products.csv", hierarchy=DOCS / "example/taxonomy.csv")
        arrivals = [{"id": id, "text": text} for id, text in enumerate(ARRIVALS, 301)]
        store.ingest(arrivals, unlabelled=True)
        store.retrain()
        command = [sys.executable, "-m", "cosimdb", "serve", str(store.path), "--edit"]
        with serving(command, Path(scratch)) as port:
            picture = take_screenshot(f"http://{HOST}:{port}/#audit/next")
    Image.open(BytesIO(picture)).quantize(colors=128).save(DOCS / "review.png", optimize=True)


def take_screenshot(address: str) -> bytes:
    """Return a PNG of the queue, with one document decided and another one open."""
    decided = ARRIVALS[2]
    opened = ARRIVALS[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 700})
        page.goto(address)
        page.fill("#reviewer", "Your name")
        page.keyboard.press("Enter")
        page.click(f"#findings >> text={decided}")
        page.wait_for_selector(f"#finding >> text={decided}")
        page.keyboard.press("a")
        page.wait_for_selector("#findings >> text=decided")
        page.click(f"#findings >> text={opened}")
        page.wait_for_selector(f"#finding >> text={opened}")
        page.mouse.move(0, 0)  # so that nothing shows as hovered
        return page.screenshot(full_page=True)


if __name__ == "__main__":
    main()
