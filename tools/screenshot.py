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
        store.ingest(
            [{"id": id, "text": it} for id, it in enumerate(ARRIVALS, 301)], unlabelled=True
        )
        store.retrain()
        command = [sys.executable, "-m", "cosimdb", "serve", str(store.path), "--edit"]
        with serving(command, Path(scratch)) as port:
            picture = photograph(f"http://{HOST}:{port}/#audit/next")
    Image.open(BytesIO(picture)).quantize(128).save(DOCS / "review.png", optimize=True)


def photograph(address: str) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 700})
        page.goto(address)
        page.click(f"#findings >> text={ARRIVALS[2]}")
        page.wait_for_selector(f"#finding >> text={ARRIVALS[2]}")
        page.keyboard.press("a")
        page.wait_for_selector("#findings >> text=decided")
        page.click(f"#findings >> text={ARRIVALS[0]}")
        page.wait_for_selector(f"#finding >> text={ARRIVALS[0]}")
        page.mouse.move(0, 0)
        return page.screenshot(full_page=True)


if __name__ == "__main__":
    main()
