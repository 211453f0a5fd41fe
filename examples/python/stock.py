"""Takes orders from a stock. The last one is for something that is not there."""

from dataclasses import dataclass


@dataclass
class Stock:
    counts: dict[str, int]
    sold: int = 0

    def take(self, item: str, count: int) -> int:
        left = self.counts[item] - count
        self.counts[item] = left
        self.sold += count
        return left


stock = Stock({"bolt": 40, "nut": 25})
for item, count in [("bolt", 12), ("nut", 20), ("washer", 5)]:
    print(item, stock.take(item, count))
