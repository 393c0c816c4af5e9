"""Java's regular expressions, for Sail, which has Rust's."""

import re

# In Java these hold only ASCII, and in Rust the letters, digits and spaces of every script.
_LETTERS = {"d": "digit", "s": "space", "w": "word"}
_NAMES = ("Alnum", "Alpha", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper", "XDigit")
_CLASSES = {
    escape: f"[[:{negation}{name.lower()}:]]"
    for short, name in (*_LETTERS.items(), *((f"p{{{name}}}", name) for name in _NAMES))
    for escape, negation in ((f"\\{short}", ""), (f"\\{short[0].upper()}{short[1:]}", "^"))
}
_ESCAPE = re.compile(r"\\[pP]\{\w+\}|\\.", re.DOTALL)


def for_sail(pattern: str) -> str:
    # Java's switch to all scripts means "not greedy" to Rust.
    if pattern.startswith("(?U)"):
        return pattern.removeprefix("(?U)")
    return _ESCAPE.sub(lambda match: _CLASSES.get(match[0], match[0]), pattern)
