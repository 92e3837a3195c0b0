"""Penn Treebank tokens without Java, as CoreNLP 3.4.1's tokeniser was observed to give them.

At each place the rule with the longest match wins, and the earlier of two. What a rule matches
after its group `token` counts for its length, but is left for the next token.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

# Of the marks that are written on letters, the jar knows only these. It drops the others.
_MARKS = (
    "\u00ad\u02c2-\u036f\u0483-\u0487\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0615-\u061a\u064b-\u065e\u0670\u06d6-\u06e4\u06e7-\u06ed\u0711\u0730-\u074c\u07a6-\u07b0"
    "\u07eb-\u07f3\u0900-\u0903\u093c\u093e-\u094e\u0951-\u0955\u0962\u0963\u0981-\u0983\u09bc"
    "\u09be-\u09cd\u09d7\u09e2\u09e3\u0a01-\u0a03\u0a3c\u0a3e-\u0a4f\u0a81-\u0a83\u0abc"
    "\u0abe-\u0acf\u0b82\u0bbe-\u0bcd\u0c01-\u0c03\u0c3e-\u0c56\u0d3e-\u0d48\u0e31\u0e34-\u0e3a"
    "\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd"
)
_SYMBOLS = (
    "!-~\u0080\u00a1-\u00ac\u00ae-\u00bf\u00d7\u00f7\u037e\u0387\u0589\u05be\u05f3\u05f4\u060c"
    "\u061b\u061f\u066a\u06d4\u0964\u0965\u0e3f\u2016\u2017\u201a\u201e-\u2023\u2030-\u2038\u203b"
    "\u203e-\u2042\u2044\u2070\u2074-\u208e\u20a0\u20a4\u20ac\u2100-\u214f\u2153-\u215e"
    "\u2190-\u2bff\u3001\u3002\u3012\u30fb\uff01-\uff65\uffe0\uffe1\uffe5\uffe6"
)
_ABBREVIATIONS = """
    adj adm adv alex assoc asst atty attys ave brig capt cf cie cmdr col comdr cpl dept det dr drs
    elec ens ft gen gov govs hon insp invt jos lieut lt maj messrs mfg mlle mme mr mrs ms msgr mt
    mtg natl pfc ph pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt supts treas
    vs wm
"""
_THAT_MAY_END_A_SENTENCE = r"""
    al ala apr ariz assn aug bancorp bhd bldg blvd bros calif co colo conn corp cos ct dak dec ed\.d
    esq est etc ext feb fla fri ga inc ind intl jan jr jul jun kan ky ltd mar md mich minn mo mon
    mont neb nev nov oct okla penn ph\.d plc pte pty rd rt sep sept seq sq sr sys tel tenn thu thurs
    tue tues univ va vt wed wis wisc wyo
"""
_WITH_A_CAPITAL = "ark az del ill la mass miss ore pa tex wash"
_BEFORE_A_NUMBER = "art ca fig figs no nos op pp prop"
_SENTENCE_OPENERS = r"""
    a about according additionally after an as at but earlier he her here however if in it last many
    more mr\. ms\. now once one other our she since so some such that the their then there these
    they this we what when while yet you
"""
_WHOLE = (
    r"'n' 'n\b 'em 'till? 'cause '[2-9]0s c'mon li'l ol' dunkin' somethin' s'mores nor'easter e'er"
)


def _any_of(words: str) -> str:
    return f"(?i:{'|'.join(words.split())})"


_LETTER = rf"[\p{{L}}{_MARKS}]"
_ALPHANUMERIC = r"[\p{L}\d]"
_WORD = rf"{_LETTER}(?:{_LETTER}|\d)*(?:[.!?]{_LETTER}(?:{_LETTER}|\d)*)*"
_APOSTROPHE = "['\u2019]"
_ANY_APOSTROPHE = "['`\u2018\u2019]"
_CLITIC = rf"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_NOT = rf"[nN]{_ANY_APOSTROPHE}[tT]"
_PART = rf"(?:[dDoOlL]{_ANY_APOSTROPHE}{_ALPHANUMERIC})?{_ALPHANUMERIC}+"
_COMPOUND = rf"{_PART}(?:[-_\u2010\u2011]{_PART})*"
_INITIALS = r"[A-Za-z](?:\.[A-Za-z])+\."
_HYPHENATED = rf"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{_INITIALS}|[A-Za-z0-9]+))+"
_SLASHED = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_CAPITALS = r"[A-Z]+(?:[+&][A-Z]+)+"
_IN_ADDRESS = r'[^\s"<>|()]'
_PATH = rf'/{_IN_ADDRESS}+[^\s"<>|.!?(){{}},-]'
_CLOSING = rf"(?:{_any_of(_THAT_MAY_END_A_SENTENCE)}|(?=[A-Z]){_any_of(_WITH_A_CAPITAL)})\."

# Each is a pattern, and the token's text if that is not what was matched.
_RULES: list[tuple[str, str | None]] = [
    (r"(?i)(?<token>can)not|(?<token>gon|wan)na|(?<token>got)ta|(?<token>lem|gim)me", None),
    (r"(?i)(?<token>'t)(?:is|was)", None),
    (r"</?[A-Za-z!?][\w:.-]*(?: [A-Za-z][\w:.-]*)* ?/?>", None),
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "''"),
    (rf"(?<token>{_WORD}){_CLITIC}", None),
    (rf"(?<token>[A-Za-z]*[A-MO-Za-mo-z]){_NOT}", None),
    (_WORD, None),
    (_any_of(_WHOLE).replace("'", _APOSTROPHE), None),
    (rf"[lLdDjJ]{_APOSTROPHE}|(?<token>[yY]{_APOSTROPHE})\p{{L}}|[oO]'[oO]", None),
    (rf"[A-HJ-XZn]{_ANY_APOSTROPHE}\p{{L}}{{2,}}", None),
    (rf"\p{{L}}+[aeiouyAEIOUY]{_ANY_APOSTROPHE}[aeiouA-Z]\p{{L}}*", None),
    (rf"https?:/{_PATH}", None),
    (rf"www\.(?:[\w-]+\.)+[A-Za-z]{{2,4}}(?:{_PATH})?", None),
    (rf"(?:[a-z]+\.)+(?:com|net|org|edu)(?:{_PATH})?", None),
    (rf'[A-Za-z0-9]{_IN_ADDRESS}*@(?:[^\s"<>|().]+\.)*[^\s"<>|().]+', None),
    (rf"@[A-Za-z_][A-Za-z_0-9]*|#{_LETTER}+", None),
    (rf"(?<token>{_CLITIC}|{_NOT})[^A-Za-z]", None),
    (r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}", None),
    (r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)", None),
    (r"(?:\d{1,4}[- ])?\d{1,4}/\d{1,4}", None),
    (rf"(?<token>{_APOSTROPHE}\d\d)\s", None),
    (rf"{_SLASHED}(?:/{_SLASHED}){{1,2}}", None),
    (r"[A-Z]*\$|[cC]\+\+|[cCfF]#", None),
    (rf"(?<token>[A-Za-z])\.\s(?=[A-Z]){_any_of(_SENTENCE_OPENERS)}\s", None),
    (rf"(?<token>{_CLOSING})(?s:..)?", None),
    (rf"{_any_of(_ABBREVIATIONS)}\.|[A-Za-z]\.|{_INITIALS}", None),
    (rf"(?<token>{_any_of(_BEFORE_A_NUMBER)}\.)\s?\d", None),
    (rf"(?<token>(?:{_WORD}|{_COMPOUND}|{_HYPHENATED}|{_CAPITALS})\.)[,;:]", None),
    (r"(?:\(\d{2,3}\) ?|\+{0,2}(?:\d{2,4}[- ])?\d{2,4}[- ])\d{3,4}[- ]?\d{3,5}", None),
    (r"(?<token>[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z0-9]", None),
    (r"[-^x=~<>']_[-^x=~<>']", None),
    (_COMPOUND, None),
    (_HYPHENATED, None),
    (_CAPITALS, None),
    (r"-{2,4}|[\u2013-\u2015]", "--"),
    (r"\.{3,}|\u2026", "..."),
    (r"[?!]+|\*+|#+|@+|_+|-+|<<|>>", None),
    ("''|``|[\"`\u2018-\u201d\u00ab\u00bb\u2039\u203a]", "''"),
    (f"[{_SYMBOLS}]", None),
]
_COMPILED = [(regex.compile(pattern, regex.POSIX), text) for pattern, text in _RULES]
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_RESPELLED = {"£": "#", "€": "$", "¤": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4"}
_RESPELLED |= {"⅓": "1/3", "⅔": "2/3", **_BRACKETS}
_WITHIN_A_TOKEN = str.maketrans({" ": "\u00a0", "\u00ad": "", "(": "-lrb-", ")": "-rrb-"})

# No token holds a space, but for fractions, telephone numbers and tags.
_STRETCH = regex.compile(r"(?:<[^\s<>][^<>]*>|[\d)] (?=\d)|\S)+")
_ORDINARY_WORD = regex.compile(r"(?!(?i:cannot|gonna|wanna|gotta|lemme|gimme)$)[A-Za-z]+")


def treebank_tokens(lines: Sequence[str]) -> Iterator[list[str]]:
    """Each line's tokens in lower case. As in the jar, a last dot can depend on the next line."""
    split = [_STRETCH.findall(line) if _may_join(line) else line.split() for line in lines]
    for stretches, next_line in zip(split, [*split[1:], []], strict=False):
        tokens: list[str] = []
        for stretch, following in zip(
            stretches, [*stretches[1:], *next_line[:1], ""], strict=False
        ):
            tokens += _tokens(stretch, following if stretch[-1] == "." else "")
        yield tokens


_may_join = regex.compile(r"[\d<]").search


@lru_cache(1 << 18)
def _tokens(stretch: str, following: str) -> tuple[str, ...]:
    if _ORDINARY_WORD.fullmatch(stretch):
        return (stretch.lower(),)
    text, at, tokens = f"{stretch}\n{following}\n", 0, []
    while at < len(stretch):
        matches = [(match, new) for rule, new in _COMPILED if (match := rule.match(text, at))]
        if not matches:
            at += 1
            continue
        match, new = max(matches, key=lambda pair: pair[0].end())
        token = match.groupdict().get("token") or match[0]
        at += len(token)
        if regex.fullmatch(f"{_CLITIC}|{_NOT}", token):
            token = regex.sub(_ANY_APOSTROPHE, "'", token)
        tokens.append(new or _RESPELLED.get(token) or token.translate(_WITHIN_A_TOKEN).lower())
    return tuple(filter(None, tokens))
