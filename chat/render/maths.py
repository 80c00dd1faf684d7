"""Tells formulas from money, and turns LaTeX into MathML."""

import re
from functools import lru_cache
from html import escape

# For re.VERBOSE. No formula reaches past a backtick, a blank line or the next opening mark, so
# code is left alone and a flood of marks is scanned once.
FORMULA = r"""
      (?<!\$)\$\$(?![ ]*\|[ ]|\s*\$)(?:[^$`\\\n]|\\[^`]|\n(?!\n)){1,4000}+\$\$
    | \\\[(?![\d, ]+\\\])(?:[^`\\\n]|\\[^`\[\]]|\n(?!\n)){1,4000}+\\\]    # \[1\] is a citation
    | \\\((?:[^`\\\n]|\\[^`()]){1,1000}+\\\)
    | (?<![A-Za-z0-9$])\$
      (?:
          (?![\s)])(?:[^$`\\\n\u3000-\u9fff\uff00-\uffef]|\\.){1,1000}+(?<![\s(])
          # Chinese between the marks, or spaces just inside them, need other signs of LaTeX.
        | (?=[^$\n]{0,200}[\\^_=])(?![\s)])(?:[^$`\\\n，。]|\\.){1,1000}+(?<![\s(])
        | [ ](?=[^$\n]{0,200}[\\^_=]|[A-Za-z][ ]\$)(?![|\d])(?:[^$`\\\n]|\\.){1,1000}+(?<=[ ])
      )
      \$(?![A-Za-z0-9])
"""

# math-core lays tables out with inline styles, which the Content-Security-Policy forbids.
STYLE_CLASSES = {
    "text-align: left": "left",
    "text-align: right": "right",
    "padding-left: 0": "flush-left",
    "padding-right: 0": "flush-right",
    "padding-left:1em": "spaced",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
    "border-left": "rule-left",
    "border-right": "rule-right",
    "width: 50%": "filler",
    "width: 100%": "wide",
}
_STYLE = re.compile(r'(<m\w+[^<>]*) style="([^"]*)"')
_LONGEST = 4000  # characters of LaTeX that a formula's own macros may add to it
_MOST_EXPANSIONS = 20


@lru_cache(maxsize=256)  # a block that is still growing is rendered many times
def render_formula(source: str) -> str:
    """Convert a formula, given with its marks. One that cannot be converted shows as typed."""
    from math_core import LatexError, LatexToMathML

    is_display = source.startswith(("$$", "\\["))
    latex = source[2:-2] if is_display or source.startswith("\\(") else source[1:-1]
    if latex.count("\n") == len(re.findall(r"\n *>", latex)):  # it stands in a quotation
        latex = re.sub(r"\n[ >]+", "\n", latex)
    # math-core would print the gap of `\\[6pt]`, and knows `split` only as `aligned`.
    latex = re.sub(r"(?<=\\\\)\[-?[\d.]+ ?(?:pt|em|ex|mm|cm)\]", "", latex)
    latex = re.sub(r"(\\begin|\\end)\{split\}", r"\1{aligned}", latex)
    if "\\tag" in latex and not re.search(r"\\begin\{(equation|align|gather)\*?\}", latex):
        latex = rf"\begin{{equation}}{latex}\end{{equation}}"  # math-core allows \tag only there
    converter = LatexToMathML(
        allow_unreliable_rendering=True, fancy_error=False, max_expansions=_most_expansions(latex)
    )
    try:
        mathml = converter.convert_with_local_state(latex, displaystyle=is_display)
    except LatexError:
        return f"<code>{escape(source)}</code>"
    return _STYLE.sub(_replace_style, mathml)


def _replace_style(tag: re.Match[str]) -> str:
    classes = " ".join(name for style, name in STYLE_CLASSES.items() if style in tag[2])
    return f'{tag[1]} class="{classes}"' if classes else tag[1]


def _most_expansions(latex: str) -> int:
    """Using a macro adds at most its definition, but one with parameters can double the text."""
    return 0 if "#" in latex else min(_MOST_EXPANSIONS, _LONGEST // (len(latex) + 1))
