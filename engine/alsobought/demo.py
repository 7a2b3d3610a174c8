"""A generated shop, for trying things with nothing to download."""

import numpy as np
import pyarrow as pa

from alsobought.arrays import texts, to_arrow
from alsobought.options.declaring import require_count

# A kit is what people buy together. Each department has two, and its customers stray between them.
DEPARTMENTS = {
    "COF": (
        "Espresso machine, Burr grinder, Milk jug, Tamper, Espresso beans, Descaler",
        "Pour-over dripper, Paper filters, Gooseneck kettle, Coffee scales, Filter roast, Glass carafe",
    ),
    "CAM": (
        "Two-person tent, Sleeping bag, Sleeping mat, Tent pegs, Head torch, Groundsheet",
        "Camping stove, Gas cartridge, Nesting pans, Enamel mug, Water filter, Storm matches",
    ),
    "PHO": (
        "Mirrorless camera, Memory card, Spare battery, Camera bag, Portrait lens, Tripod",
        "Film camera, Colour film, Black-and-white film, Light meter, Negative sleeves, Photo album",
    ),
    "BAK": (
        "Sourdough starter, Proving basket, Bread flour, Scoring blade, Dough scraper, Cast-iron pot",
        "Cake tin, Piping bags, Icing sugar, Palette knife, Vanilla extract, Cooling rack",
    ),
    "BIK": (
        "Bicycle helmet, Front light, Rear light, D-lock, Bell, Pannier",
        "Inner tube, Tyre levers, Track pump, Patch kit, Chain oil, Multi-tool",
    ),
    "GAR": (
        "Tomato seeds, Seed trays, Potting compost, Plant labels, Watering can, Bamboo canes",
        "Secateurs, Gardening gloves, Rose feed, Kneeling pad, Garden twine, Pruning saw",
    ),
    "PET": (
        "Dog lead, Dog collar, Dog biscuits, Chew toy, Dog bed, Tennis balls",
        "Cat food, Cat litter, Litter tray, Scratching post, Catnip mouse, Grooming brush",
    ),
    "ART": (
        "Watercolour set, Watercolour paper, Round brushes, Mixing palette, Masking tape, Table easel",
        "Fountain pen, Bottled ink, Dotted notebook, Blotting paper, Pen case, Letter paper",
    ),
}
KIT = 6  # products
IN_OWN_KIT, IN_OWN_DEPARTMENT = 0.6, 0.75  # the shares of a customer's purchases
FIRST_DAY = np.datetime64("2024-01-01", "s")


def demo_shop(customers: int = 50_000, seed: int = 0) -> pa.Table:
    """A year of a generated shop's purchases: `customer`, `item`, `label`, `quantity` and `time`."""
    names = [name for kits in DEPARTMENTS.values() for kit in kits for name in kit.split(", ")]
    codes = [f"{department}-{nth + 1:02}" for department in DEPARTMENTS for nth in range(2 * KIT)]
    kit_count = len(names) // KIT

    random = np.random.default_rng(seed)
    lengths = random.geometric(0.2, require_count("customers", customers))
    buyers = np.arange(customers).repeat(lengths)
    lines = len(buyers)
    own, loyalty = random.integers(kit_count, size=customers)[buyers], random.random(lines)
    kits = np.select(
        [loyalty < IN_OWN_KIT, loyalty < IN_OWN_DEPARTMENT],
        [own, own ^ 1],
        random.integers(kit_count, size=lines),
    )
    items = to_arrow(kits * KIT + (KIT * random.random(lines) ** 1.5).astype(np.int64))
    seconds = FIRST_DAY.astype(np.int64) + random.integers(366 * 24 * 3600, size=lines)
    columns = {
        "customer": to_arrow(buyers + 1),
        "item": texts(codes).take(items),
        "label": texts(names).take(items),
        "quantity": to_arrow(random.geometric(0.7, lines)),
        "time": to_arrow(seconds).cast(pa.timestamp("s")),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))
