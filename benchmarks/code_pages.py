"""How often chardet tells a file's code page, for several lists of candidates.

Each file is 60 rows of numbers with 1, 5 or 30 distinct names of countries, languages and
currencies, as the iso-codes project translates them (Debian's package `iso-codes`). A single
name is, half of the time, in the header of a table that holds only numbers.
"""

import gettext
from collections.abc import Iterator
from itertools import product
from random import Random

import chardet

from benchmarks.measuring import print_header, print_row
from tenfold.datasets.formats.encoding import ENCODINGS

LANGUAGES = {
    "cp1252": "de fr es pt_BR it sv da fi nl",
    "cp1250": "pl cs hu",
    "cp1251": "ru uk",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh_CN",
}
CANDIDATES = {
    "Tenfold's": ENCODINGS,
    "With Thai": (*ENCODINGS, "cp874"),
    "All of chardet's": None,
}
DISTINCT_WORDS = (1, 5, 30)


def words_in(language: str, encoding: str) -> list[str]:
    words = set()
    for domain in ("iso_3166-1", "iso_639-2", "iso_4217"):
        catalogue = gettext.translation(domain, "/usr/share/locale", [language], fallback=True)
        words.update(getattr(catalogue, "_catalog", {}).values())
    short = (word for word in words if len(word) < 25 and "," not in word and not word.isascii())
    return sorted(
        word for word in short if word.encode(encoding, "replace").decode(encoding) == word
    )


def files(random: Random) -> Iterator[tuple[str, int, str]]:
    for encoding, languages in LANGUAGES.items():
        for language in languages.split():
            words = words_in(language, encoding)
            for count, repeat in product(DISTINCT_WORDS, range(6)):
                names = [*random.sample(words, min(count, len(words))), "Oslo", "Lima"]
                header = "place"
                if count == 1 and repeat % 2:
                    header, names = names[0], [str(random.randrange(999)) for _ in range(60)]
                rows = (f"{n},{names[n % len(names)]},{random.random():.2f}" for n in range(60))
                yield encoding, count, "\n".join([f"id,{header},price", *rows])


def is_read(text: str, encoding: str, candidates: tuple[str, ...] | None) -> bool:
    content = text.encode(encoding)
    found = chardet.detect(content, include_encodings=candidates, compat_names=False)["encoding"]
    return content.decode(found or "ascii", "replace") == text


def main() -> None:
    made = list(files(Random(1)))
    groups = {
        f"{kind}, {count}": [
            (text, encoding)
            for encoding, words, text in made
            if words == count and (encoding == "cp1252") == (kind == "Western")
        ]
        for kind, count in product(("Western", "Other"), DISTINCT_WORDS)
    }
    print_header("Candidates", *groups)
    for name, candidates in CANDIDATES.items():
        right = (
            f"{sum(is_read(*each, candidates) for each in group)} of {len(group)}"
            for group in groups.values()
        )
        print_row(name, *right)


if __name__ == "__main__":
    main()
