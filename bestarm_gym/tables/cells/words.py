"""These words mean something in a table. They are given in lower case."""

import re

from bestarm_gym.tables.cells.names import fold

DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"})
MISSING = DASHES | {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "none", "null"}
MISSING |= {"\\n", "."}  # MySQL writes the first, and SAS the second.
TRUE = frozenset({"true", "yes", "wahr", "vrai", "verdadero"})
FALSE = frozenset({"false", "no", "falsch", "faux", "falso"})

AVERAGES = frozenset({"mean", "average", "avg", "mittelwert", "moyenne"})
TOTALS = AVERAGES | (
    {"total", "totals", "grand total", "sum", "all", "overall"}
    | {"summe", "gesamt", "gesamtergebnis", "totale", "totaal", "total général", "合計", "合计"}
)
STATISTICS = TOTALS | {"median", "sd", "std", "stdev", "se", "sem", "min", "max", "n", "count"}
REMARKS = frozenset({"note", "remark", "comment", "description"})

_TOTAL = "(sub|grand )?totals?|summe|gesamt(ergebnis)?|totale|totaal|total général|合計|合计"
PLAIN_TOTAL = re.compile(rf"(?i)^ *({_TOTAL}) *(:.*)?[ /]*$")  # "Grand total", "Total: account"
MENTIONS_TOTAL = re.compile(rf"(?i)(^|[^a-z])({_TOTAL})([^a-z]|$)")  # "spring total"

# The name of a column of numbers may say what they are.
REWARD = re.compile(
    r"(?i)^(mean|avg|average)$|(^|[\W_])"
    r"(reward|yield|score|value|result|outcome|response|correct|converted|revenue|cost|latency|loss)"
    r"([\W_]|$)"
)
SPREAD = re.compile(r"(?i)(^|[\W_])(sd|std|stdd?ev|sigma|standard.deviation)([\W_]|$)")
STANDARD_ERROR = re.compile(r"(?i)(^|[\W_])(se|sem|std\W*_?err(or)?|standard.error)([\W_]|$)")
TRIALS = re.compile(r"(?i)^(n_?)?(n|total|count|trials|attempts|visit(or)?s|views|impressions)$")
SUCCESSES = re.compile(r"(?i)^(n_?)?(successes|wins|clicks|conversions|sales|correct|passed)$")

# So may the name of a column beside the rewards.
DAY = re.compile(
    r"(?i)((event|report|reporting|nth|test|experiment)[\W_]?)?(date|day)([\W_]?(no|number|index))?"
    r"|week|datum|fecha"
)
BATCH = re.compile(
    r"(?i)((iso|calendar|year|report)[\W_]?)?(week|month|quarter|period|batch|plate|wave)"
    r"([\W_]?(id|no|num|number|name))?"
)
TIME = re.compile(r"(?i)time|date|created|epoch|(^|[\W_])(ts|at)$")
_VISITOR = r"visitor|user|user[\W_]?pseudo|anonymous|distinct|customer"
VISITOR_ID = re.compile(rf"(?i)({_VISITOR})[\W_]?(id|uuid)")
ID = re.compile(rf"(?i)(({_VISITOR}|visit|session|client|order|request|event)[\W_]?)?(id|uuid)")
ITEM = re.compile(r"(?i)(item|question|task|problem|example|doc|fold)[\W_]?(id|no|name|index)?")
REPEAT = re.compile(
    r"(?i)(|#|n|no|nr|id|idx|index|row|obs|observation|rep|repeat|replicate|run|trial|pull|sample)"
    r"[\W_]?(id|no|number)?"
)

_NUMBER = re.compile(r"[-+−$€£¥₹ ]*[.,]?\d+([.,'’]\d+|\s\d{3})*\.?(e[-+]?\d+)?\s*[%$€£¥₹]?")
_ARM = "arm|variant|model|treatment|group|condition|candidate|option|method|gene|name|label"
_COUNTER = (
    "index|idx|row|no|nr|#|obs|observation|trial|run|seed|rep|replicate|repeat|fold|round|step"
    "|episode|sample|subject|user|item|question|task|day|week|month|year|date|time|timestamp"
)


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in some notation, or a boolean."""
    cell = cell.strip().lower()
    return bool(_NUMBER.fullmatch(cell)) or cell in TRUE or cell in FALSE


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number nor missing."""
    return cell.strip().lower() not in MISSING and not is_number(cell)


def names_arms(name: str) -> bool:
    """Tell whether a column's name says that it holds the arms' labels."""
    return _is_id(name) or bool(re.fullmatch(f"({_ARM})s?|.+name", fold(name)))


def names_counter(name: str) -> bool:
    """Tell whether a column's name says that it numbers the observations."""
    return _is_id(name) or bool(re.fullmatch(rf"({_COUNTER})(no|number|#)?\.?", fold(name)))


def is_unnamed(name: str) -> bool:
    """Tell whether a column has no name, or the one that pandas or R then gives it."""
    return bool(re.fullmatch(r"(Unnamed: \d+|\.\.\.\d+)?", name))


def _is_id(name: str) -> bool:
    return bool(re.search(r"(^|[\W_])(?i:[qu]?id|uuid|idx|index)$|[a-z]I[dD]$", name))
