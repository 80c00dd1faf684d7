"""What the comments, strings and keywords of each programming language look like.

Colouring takes time in proportion to the code as long as every rule is of one of these kinds:

- once its opening mark is found it cannot fail, because its closing mark is optional;
- it is tried only at the start of a line, and stays on that line;
- when it fails, it has read no further than the word or string that is then taken whole.
"""

import re
from dataclasses import dataclass

# A class of static/chat/markdown.css, and a pattern that has no capturing group.
Rule = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Language:
    """The first rule that matches wins. Words that no rule takes are coloured by their spelling."""

    rules: tuple[Rule, ...]
    keywords: str = ""
    ignores_case: bool = False
    colours_words: bool = True


def _comment(opening: str, closing: str = "") -> Rule:
    rest = rf"(?s:.*?)(?:{re.escape(closing)}|\Z)" if closing else ".*"
    return "c", re.escape(opening) + rest


def _string(quote: str, *, spans_lines: bool = False) -> Rule:
    character = "(?s:.)" if spans_lines else "."
    return "s", rf"{quote}(?:\\(?s:.)|(?!{quote}){character})*+(?:{quote})?"


_DOUBLE, _SINGLE = _string('"'), _string("'")
_QUOTES = _DOUBLE, _SINGLE
_LONG_DOUBLE, _LONG_SINGLE = _string('"""', spans_lines=True), _string("'''", spans_lines=True)
_BACKTICKS = _string("`", spans_lines=True)
_CHARACTER = "s", r"'(?:[^'\\\n]|\\.[\w{}]{0,8}+)'"  # where a lone quote means something else
_UNESCAPED = "s", r"'[^'\n]*+'?"
_PROSE_QUOTES = _DOUBLE, ("s", r"(?<!\w)'[^'\n]*+'?")  # where "it's" may stand unquoted
_SLASHES = _comment("//"), _comment("/*", "*/")
_HASH, _DASHES, _PERCENT = _comment("#"), _comment("--"), _comment("%")
_SPACED_HASH = "c", r"(?<!\S)#.*"
_VARIABLE = "m", r"\$(?:\w++|\{[^}\n]*+\}?)"
_ANNOTATION = "f", r"(?<!\w)@[\w.]++"
_DIRECTIVE = "k", r"^[ \t]*+#[ \t]*+\w++"
_KEY = "f", r"^[ \t]*+(?:- )?[\w./-]++(?=[ \t]*+(?:=|:(?!\S)))"
_C_RULES = *_SLASHES, _LONG_DOUBLE, _DOUBLE, _CHARACTER, _ANNOTATION
_SCRIPT_RULES = *_SLASHES, _LONG_DOUBLE, *_QUOTES, _BACKTICKS, _ANNOTATION
_SHELL_RULES = ("", r"\\."), _SPACED_HASH, *_PROSE_QUOTES, _VARIABLE

_FLOW = "break continue else for if return while "
_C_FLOW = _FLOW + "case default do switch "
_CLASSES = "catch class finally import new private protected public static this throw try "
_C_TYPES = "bool char const double enum float int long short struct void "

_BY_NAMES = {
    "python py python3 py3 pyi pycon cython starlark bazel gdscript mojo": Language(
        (_HASH, _LONG_DOUBLE, _LONG_SINGLE, *_QUOTES, _ANNOTATION),
        _FLOW + "and as assert async await case class def del elif except finally from global "
        "import in is lambda match nonlocal not or pass raise self try with yield",
    ),
    "javascript js jsx mjs cjs typescript ts tsx json5 qml": Language(
        _SCRIPT_RULES,
        _C_FLOW + _CLASSES + "abstract any as async await boolean const declare delete enum "
        "export extends from function implements in instanceof interface keyof let namespace "
        "never number of readonly string super type typeof unknown var void yield",
    ),
    "c h cpp c++ cc cxx hpp cuda cu arduino glsl hlsl objective-c objectivec objc d": Language(
        (_DIRECTIVE, *_C_RULES),
        _C_FLOW + _CLASSES + _C_TYPES + "auto constexpr delete explicit extern friend goto inline "
        "namespace noexcept nullptr operator override signed size_t sizeof template typedef "
        "typename union unsigned using virtual volatile",
    ),
    "java groovy gradle dart": Language(
        _SCRIPT_RULES,
        _C_FLOW + _CLASSES + _C_TYPES + "abstract assert async await boolean byte def extends "
        "final implements in instanceof interface late package record required super "
        "synchronized throws var volatile with",
    ),
    "csharp cs c#": Language(
        (_DIRECTIVE, *_C_RULES),
        _C_FLOW + _CLASSES + _C_TYPES + "abstract as async await base byte decimal event foreach "
        "get in interface internal is lock namespace object out override partial readonly record "
        "ref sealed set string typeof using var virtual where yield",
    ),
    "kotlin kt kts scala": Language(
        _C_RULES,
        _FLOW + _CLASSES + "abstract as by case companion const data def do enum extends fun "
        "implicit in interface is lateinit lazy match object open override package sealed super "
        "suspend trait type val var when with yield",
    ),
    "swift": Language(
        _C_RULES,
        _C_FLOW + _CLASSES + "as async await defer enum extension func guard in init is let "
        "mutating override protocol self some struct throws var weak where",
    ),
    "go golang": Language(
        (*_C_RULES, ("s", "`[^`]*+`?")),
        _C_FLOW + "any bool byte chan const defer error fallthrough float64 func go goto import "
        "int int32 int64 interface map package range rune select string struct type uint var",
    ),
    "rust rs zig": Language(
        (*_SLASHES, _string('"', spans_lines=True), _CHARACTER, ("f", r"#!?\[\w*+|\w++!(?!=)")),
        _FLOW + "as async await bool catch char comptime const crate defer dyn enum extern f32 "
        "f64 fn i32 i64 impl in let loop match mod move mut pub ref self static str struct super "
        "switch trait try type u8 u32 u64 unsafe use usize var where",
    ),
    "solidity sol": Language(
        _SCRIPT_RULES,
        _FLOW + "address bool constructor contract emit event external function import internal "
        "is mapping memory modifier payable pragma private public pure returns string struct "
        "uint uint256 view",
    ),
    "php": Language(
        (*_SLASHES, _HASH, *_QUOTES, _VARIABLE),
        _C_FLOW + _CLASSES + "abstract array as const echo elseif extends fn foreach function "
        "implements include interface match namespace require trait use",
    ),
    "ruby rb crystal elixir ex exs": Language(
        (_HASH, _LONG_DOUBLE, *_QUOTES, ("m", r"(?<![\w:])[:@]\w++")),
        _FLOW + "alias and begin case class cond def defmodule defp do elsif end ensure fn import "
        "in module next not or raise require rescue self then unless until use when with yield",
    ),
    "perl pl awk tcl": Language(
        (_SPACED_HASH, *_QUOTES, _VARIABLE),
        _FLOW + "elsif eq foreach function last my ne next our package print printf proc puts set "
        "sub unless use",
    ),
    "lua luau": Language(
        (_comment("--[[", "]]"), _DASHES, *_QUOTES),
        _FLOW + "and do elseif end function goto in local not or repeat then until",
    ),
    "r splus": Language((_HASH, *_QUOTES), _FLOW + "FALSE NA TRUE function in next repeat"),
    "julia jl nim": Language(
        (_HASH, _LONG_DOUBLE, _DOUBLE, _CHARACTER, _ANNOTATION),
        _FLOW + "begin catch const do elif elseif end export function import in let macro module "
        "mutable proc struct try type using var where",
    ),
    "matlab octave": Language(
        (_PERCENT, *_PROSE_QUOTES), _FLOW + "case catch elseif end function otherwise switch try"
    ),
    "erlang prolog": Language(
        (_PERCENT, *_QUOTES), "after case catch end fun if is of receive when"
    ),
    "haskell hs elm purescript": Language(
        (_DASHES, _comment("{-", "-}"), _DOUBLE, _CHARACTER),
        "case class data deriving do else if import in instance let module newtype of qualified "
        "then type where",
    ),
    "ocaml fsharp f# sml coq": Language(
        (_comment("(*", "*)"), _comment("//"), _DOUBLE, _CHARACTER),
        "and begin do done else end for fun function if in let match member module mutable of "
        "open rec struct then type val when while with",
    ),
    "lisp common-lisp elisp emacs-lisp scheme racket clojure clj": Language(
        (_comment(";"), _DOUBLE, ("k", r"(?<=\()[^\s()\[\]\";]++"))
    ),
    "fortran f90": Language(
        (_comment("!"), *_QUOTES),
        "call character contains do else end function if implicit integer logical module none "
        "print program real subroutine then use",
        ignores_case=True,
    ),
    "pascal delphi": Language(
        (_comment("//"), _comment("{", "}"), _UNESCAPED),
        "and array begin case const do else end for function if not of or procedure program "
        "record repeat then to type until uses var while",
        ignores_case=True,
    ),
    "vb vba vbnet vb.net vbscript": Language(
        (_comment("'"), ("s", r'"[^"\n]*+"?')),
        "and as case dim do each else elseif end exit for function if in loop new next not or "
        "private public select set sub then to while with",
        ignores_case=True,
    ),
    "verilog v systemverilog sv": Language(
        (*_SLASHES, _DOUBLE),
        "always assign begin case default else end endcase endmodule for if initial input logic "
        "module negedge output parameter posedge reg wire",
    ),
    "asm nasm gas": Language((_comment(";"), *_SLASHES, *_QUOTES, _KEY, ("k", r"^[ \t]*+[\w.]++"))),
    "sql mysql postgresql postgres psql plpgsql sqlite3 tsql t-sql": Language(
        (_DASHES, _comment("/*", "*/"), _UNESCAPED, _DOUBLE),
        "add all alter and as asc begin between bigint boolean by case check column commit "
        "constraint create cross date default delete desc distinct drop else end exists foreign "
        "from full group having if in index inner insert int integer into is join key left like "
        "limit not null offset on or order outer over partition primary references returning "
        "right rollback select set table text then timestamp union unique update using values "
        "varchar view when where with",
        ignores_case=True,
    ),
    "bash sh shell zsh ksh fish console shell-session": Language(
        _SHELL_RULES,
        _FLOW + "alias case cd do done echo elif esac eval exec exit export fi function in local "
        "printf read set source sudo then trap unset until",
    ),
    "powershell pwsh ps1 posh": Language(
        (_comment("<#", "#>"), _HASH, ("s", r'"[^"\n]*+"?'), _UNESCAPED, _VARIABLE),
        _FLOW + "catch do elseif finally foreach function in param switch throw try",
        ignores_case=True,
    ),
    "bat batch cmd": Language(
        (("c", r"^[ \t]*+(?:::|(?i:rem)\b).*"), ("s", r'"[^"\n]*+"?'), ("m", r"%\w++%?")),
        "call cd do echo else exist exit for goto if in not pause set setlocal",
        ignores_case=True,
    ),
    "dockerfile docker": Language((*_SHELL_RULES, ("k", r"^[A-Z]++\b"))),
    "makefile make cmake": Language((*_SHELL_RULES, _KEY, ("m", r"\$\(\w*+\)?"))),
    "nginx apacheconf apache": Language((*_SHELL_RULES, ("k", r"^[ \t]*+\w++"))),
    "terraform tf hcl nix graphql protobuf proto thrift": Language(
        (_HASH, *_SLASHES, _DOUBLE, _VARIABLE, _KEY),
        "data enum fragment import in input let locals message module mutation optional output "
        "package provider query repeated resource returns rpc service syntax type variable with",
    ),
    "json jsonc jsonl ndjson": Language((*_SLASHES, ("f", _DOUBLE[1] + "(?=:)"), _DOUBLE)),
    "yaml yml http": Language((_SPACED_HASH, _KEY, *_PROSE_QUOTES)),
    "toml ini cfg conf properties env dotenv systemd": Language(
        (_SPACED_HASH, ("c", "^;.*"), ("k", r"^\[.*"), _KEY, _LONG_DOUBLE, *_PROSE_QUOTES)
    ),
    "css scss sass less": Language(
        (
            _comment("/*", "*/"),
            *_QUOTES,
            ("k", r"[@!][\w-]++"),
            ("m", r"[#$][\w-]++"),
            ("t", r"(?<![\w-])[\w-]++(?=:)"),
            ("f", r"\.(?!\d)[\w-]++"),
        )
    ),
    "html xhtml xml svg xslt vue svelte django jinja html+django html+jinja": Language(
        (
            _comment("<!--", "-->"),
            ("f", r"<[/!?]?\w[\w:.-]*+"),
            ("t", r"(?<![\w-])[\w-]++(?==[\"'])"),
            ("s", r"""(?<==)(?:"[^"]*+"?|'[^']*+'?)"""),
            ("k", r"\{[{%]|[%}]\}"),
        ),
        colours_words=False,
    ),
    "latex tex": Language((("k", r"\\(?:[A-Za-z]++|.)"), _PERCENT), colours_words=False),
    "markdown md": Language(
        (("f", r"^#++ .*"), ("k", r"^[ \t]*+(?:[-+*>]|\d++\.) "), ("s", r"`++[^`\n]*+`*+")),
        colours_words=False,
    ),
    "diff patch udiff": Language(
        (("s", r"^\+.*"), ("d", "^-.*"), ("f", "^(?:@@|diff ).*")), colours_words=False
    ),
}
LANGUAGES = {name: language for names, language in _BY_NAMES.items() for name in names.split()}
