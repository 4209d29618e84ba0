"""Endoscopists' names: which spellings are one person, and which only may be."""

import re
import unicodedata
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import lru_cache

# Ids are stored, so neither this nor the folding in `spelling_id` may ever change.
_ID_NAMESPACE = uuid.UUID("6d0c2a57-5b1e-4c0e-9d43-7f6b1c8e2a90")
_SPACE_BESIDE_PUNCTUATION = re.compile(r" ?([.,^/()-]) ?")
_TITLES = {"dr", "doctor", "prof", "professor", "mr", "mrs", "ms", "miss", "med", "md", "phd"}
# How alike two words must be to pass for a typing mistake: one letter in five may differ.
_MIN_SIMILARITY = 0.8


@lru_cache(maxsize=4096)
def spelling_id(name: str) -> str:
    """A UUID that is the same for names that differ only in case and spacing.

    A space between two letters is kept, because "Li Na" and "Lina" may be two people.
    """
    spaced = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return str(uuid.uuid5(_ID_NAMESPACE, _SPACE_BESIDE_PUNCTUATION.sub(r"\1", spaced)))


def preferred_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The spelling to show for each `spelling_id`: in mixed case if any is, then the commonest."""
    by_id = defaultdict(list)
    for name in counts:
        by_id[spelling_id(name)].append(name)

    def rank(name: str) -> tuple[bool, int, int, str]:
        return name.isupper() or name.islower(), -counts[name], len(name), name

    return {each: " ".join(min(names, key=rank).split()) for each, names in by_id.items()}


def names_by_id(names: Iterable[str | None]) -> dict[str, str]:
    """The endoscopists among these names, where there is no roster."""
    return preferred_spellings(Counter(filter(None, names)))


def may_be_same_person(one: str, other: str) -> bool:
    """Whether two names differ only in titles, accents, order, initials or a typing mistake.

    This only decides what to offer. A person decides what to merge.
    """
    fewer, more = sorted((_words(one), _words(other)), key=len)
    if not fewer:
        return False
    if "".join(fewer) == "".join(more) or _letters(one) == _letters(other):
        return True
    unmatched, shares_a_word = list(more), False
    # Whole words are matched first, so that an initial does not use one up.
    for word in sorted(fewer, key=lambda each: (each not in more, -len(each))):
        alike = [each for each in unmatched if _is_alike(word, each)]
        initials = [each for each in unmatched if word[0] == each or word == each[0]]
        if not alike and not initials:
            return False
        shares_a_word |= bool(alike)
        unmatched.remove(word if word in unmatched else (alike or initials)[0])
    return shares_a_word


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", re.sub("['\u2019]", "", plain))
    return tuple(word for word in words if word not in _TITLES)


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_alike(one: str, other: str) -> bool:
    if len(one) == 1 or len(other) == 1:
        return False
    # Ids such as E1041 and E1042 are alike, and are never one person.
    if one == other or not (one + other).isalpha():
        return one == other
    matcher = SequenceMatcher(None, one, other)
    return matcher.quick_ratio() >= _MIN_SIMILARITY and matcher.ratio() >= _MIN_SIMILARITY
