"""A hardware shop whose texts take more than word counts to file.

Each tool has a category, and so have two kinds of its parts. A part's text differs from its tool's
by one word in nineteen, which the parts of all tools share. So a model must learn from rivals.
"""

import random

from tests.shop import row
from tests.topics import word

TOOLS = [str(number) for number in range(100, 108)]


def documents(count, seed=0):
    """A part's label is its tool's with one more digit."""
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        tool = draw.choice(TOOLS)
        part = draw.choice(["", "1", "2"])
        words = [word(tool, int(15 * draw.random() ** 2)) for _ in range(12)]
        words += [word("any", draw.randrange(200)) for _ in range(6)]
        if part:
            words.append(word("part", part, draw.randrange(4)))
        draw.shuffle(words)
        rows.append(row(f"{seed}-{number}", " ".join(words), tool + part))
    return rows
