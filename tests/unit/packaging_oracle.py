"""What Python's `packaging` makes of random versions and specifiers: packaging_oracle.py SEED COUNT.

Each line is a question and its answer, with tabs between the fields.
"""

import random
import sys

try:
    from packaging import specifiers, tags, version
except ImportError:
    from pip._vendor.packaging import specifiers, tags, version

rng = random.Random(int(sys.argv[1]))
pick = rng.choice


def maybe(text, chance):
    return text if rng.random() < chance else ""


def number():
    return pick(["0", "0", "1", "1", "2", "01", "10", "20240309", "9" * 25])


def suffix(*words):
    return pick(["", ".", "-", "_"]) + pick(words) + pick(["", number(), "." + number()])


def release():
    return ".".join(pick(["0", "1", "1", number()]) for _ in range(rng.randint(1, 3)))


def any_version():
    local = pick(".-_").join(
        pick(["cpu", "CPU", "cu121", "1", "01", "a", number()]) for _ in range(rng.randint(1, 3))
    )
    text = (
        maybe("v", 0.1)
        + maybe(number() + "!", 0.05)
        + release()
        + maybe(suffix("a", "alpha", "b", "beta", "c", "RC", "pre", "preview"), 0.3)
        + maybe(pick([suffix("post", "rev", "r"), "-" + number()]), 0.3)
        + maybe(suffix("dev", "DEV"), 0.3)
        + maybe("+" + local, 0.3)
    )
    place = rng.randrange(len(text))
    return text[:place] + pick(".-+!xa ") + text[place:] if rng.random() < 0.15 else text


def parsed(text):
    try:
        return version.Version(text)
    except version.InvalidVersion:
        return None


def specifier():
    """Exclusive bounds are on plain releases: `packaging` has changed its mind about the others."""
    sign = pick(["==", "!=", "<=", ">=", "<", ">", "~="])
    if sign in ("==", "!=") and rng.random() < 0.4:
        return sign + release() + ".*"
    if sign == "~=":
        return f"{sign}{release()}.{number()}"
    bound = parsed(any_version()) or version.Version("1")
    return sign + (
        release() if sign in ("<", ">") else str(bound) if sign in ("==", "!=") else bound.public
    )


for _ in range(int(sys.argv[2])):
    first, second = any_version(), any_version()
    a, b = parsed(first), parsed(second)
    print("normalize", first, "", a or "invalid", sep="\t")
    if a and b:
        print("compare", first, second, (a > b) - (a < b), sep="\t")
    if a and not (a.local and (a.pre or a.post is not None or a.dev is not None)):
        wanted = ",".join(specifier() for _ in range(rng.randint(1, 2)))
        print(
            "matches",
            first,
            wanted,
            int(specifiers.SpecifierSet(wanted).contains(a, prereleases=True)),
            sep="\t",
        )
for tag in tags.sys_tags():
    print("accepts", tag, "", 1, sep="\t")
