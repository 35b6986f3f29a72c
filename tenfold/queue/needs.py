"""What a job needs of a worker, and what a worker provides.

Both are sets of words: the name of a booster or a plugin, or `library==version`. A job needs only
names until it is prepared. From then on it also needs the versions that it reports.
"""

from collections.abc import Iterable, Mapping

Words = frozenset[str]


def words(names: Iterable[str], versions: Mapping[str, str]) -> Words:
    return frozenset({*names, *(f"{name}=={version}" for name, version in versions.items())})


def without_versions(needs: Words) -> Words:
    return frozenset(word for word in needs if "==" not in word)


def to_text(given: Words) -> str:
    """Equal sets give equal text, which a query can compare."""
    return "\n".join(sorted(given))


def from_text(text: str) -> Words:
    return frozenset(text.splitlines())
