"""An invented taxonomy whose leaves lie at several depths, and whose names overlap."""

import cosimdb

PATHS = [
    "Pets",
    "Pets > Dogs",
    "Pets > Dogs > Dog Food",
    "Pets > Dogs > Dog Food > Prescription Dog Food",
    "Pets > Dogs > Dog Food > Dry Dog Food",
    "Pets > Dogs > Toys",
    "Pets > Cats",
    "Pets > Cats > Toys",
    "Pets > Cats > Litter",
    "Pets > Aquariums",
    "Electronics",
    "Electronics > Laptops",
    "Electronics > Parts",
    "Electronics > Parts > Laptop Fans",
    "Clothing",
    "Clothing > Wigs",
    "Clothing > Dresses",
    "Clothing > Accessories",
    "Clothing > Accessories > Wig Caps",
    "Clothing > Accessories > Dress Bags",
]
DOG_FOOD = "Pets > Dogs > Dog Food"


def with_paths(folder, paths=PATHS, **settings):
    """Return a trained store with no documents. Its categories' ids are their paths."""
    store = cosimdb.open(folder / "store", threads=1)
    add_paths(store, paths)
    store.retrain(settings={"drift": 0} | settings)
    return store


def add_paths(store, paths):
    file = store.path.with_name("paths.txt")
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"{path}\n" for path in paths))
    store.ingest(hierarchy=file)
