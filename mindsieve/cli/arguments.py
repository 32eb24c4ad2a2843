"""Options that several commands have."""

from argparse import ArgumentParser, ArgumentTypeError


def positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise ArgumentTypeError(f"{word} is not a whole number from 1")
    return int(word)


def npus(word: str) -> list[int]:
    """Reads 0-3, or 0,2,5-7."""
    spans = [span.strip().partition("-")[::2] for span in word.replace("，", ",").split(",")]
    spans = [(first, last or first) for first, last in spans]
    if not all(first.isdecimal() and last.isdecimal() and int(first) <= int(last) < 1024 for first, last in spans):
        raise ArgumentTypeError(f"{word} is not a list of NPU numbers such as 0-3 or 0,2,5")
    return sorted({npu for first, last in spans for npu in range(int(first), int(last) + 1)})


def add_recipe(parser: ArgumentParser) -> None:
    parser.add_argument("--recipe", metavar="NAME|FILE", help="shipped, or a YAML file (default: the workspace's)")
    add_settings(parser)


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; VALUE is YAML")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive, metavar="N", help="tasks at once (default: one a core)")
