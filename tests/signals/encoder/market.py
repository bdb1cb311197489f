"""A catalogue in real English, which a pretrained encoder can read."""

from tests.shop import row

MODEL = "Xenova/all-MiniLM-L6-v2"
GRAPH = "onnx/model_quantized.onnx"
GOODS = {
    "Pants": ["trousers", "chinos", "slacks", "cargo pants"],
    "Fruit": ["apples", "pears", "bananas", "peaches"],
    "Instruments": ["piano", "flute", "cello", "trumpet"],
    "Boats": ["kayak", "canoe", "yacht", "rowing boat"],
}
UNSEEN = {"jeans": "Pants", "mango": "Fruit", "guitar": "Instruments", "ship": "Boats"}


def documents():
    return [
        row(f"{kind} {good}", f"{kind} {good}", category)
        for category, goods in GOODS.items()
        for good in goods
        for kind in ("cheap", "large", "our best")
    ]


def firsts(store, texts):
    return {text: (store.classify_text(text)["labels"] or [None])[0] for text in texts}
