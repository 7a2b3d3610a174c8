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
IN_OWN_KIT, IN_OWN_DEPARTMENT = 0.6, 0.75  # the shares of a customer's orders
STRAY = 0.2  # the share of lines that have nothing to do with their order
FIRST_DAY, YEAR = np.datetime64("2024-01-01", "s").astype(np.int64), 366 * 24 * 3600
PEAK_MONTHS = {"COF": 1, "CAM": 7, "PHO": 12, "BAK": 11, "BIK": 5, "GAR": 4, "PET": 9, "ART": 10}


def demo_shop(customers: int = 50_000, seed: int = 0) -> pa.Table:
    """A year of a generated shop's purchases: `customer`, `item`, `label`, `quantity`, `time` and `order`."""
    names = [name for kits in DEPARTMENTS.values() for kit in kits for name in kit.split(", ")]
    codes = [f"{department}-{nth + 1:02}" for department in DEPARTMENTS for nth in range(2 * KIT)]
    kit_count = len(names) // KIT
    random = np.random.default_rng(seed)

    # An order is for one kit, at a time that follows its department's season.
    buyers = np.arange(require_count("customers", customers)).repeat(random.geometric(0.45, customers))
    own, loyalty = random.integers(kit_count, size=customers)[buyers], random.random(len(buyers))
    kits = np.select(
        [loyalty < IN_OWN_KIT, loyalty < IN_OWN_DEPARTMENT],
        [own, own ^ 1],
        random.integers(kit_count, size=len(buyers)),
    )
    peaks = np.array([PEAK_MONTHS[department] - 0.5 for department in DEPARTMENTS]) / 12
    seconds = FIRST_DAY + (random.normal(peaks[kits // 2], 0.2) % 1 * YEAR).astype(np.int64)

    # Its lines favour the first products of the kit.
    orders = np.arange(len(buyers)).repeat(random.geometric(0.45, len(buyers)))
    lines = len(orders)
    kits = np.where(random.random(lines) < STRAY, random.integers(kit_count, size=lines), kits[orders])
    items = to_arrow(kits * KIT + (KIT * random.random(lines) ** 1.5).astype(np.int64))
    columns = {
        "customer": to_arrow(buyers[orders] + 1),
        "item": texts(codes).take(items),
        "label": texts(names).take(items),
        "quantity": to_arrow(random.geometric(0.7, lines)),
        "time": to_arrow(seconds[orders]).cast(pa.timestamp("s")),
        "order": to_arrow(orders + 1),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))
