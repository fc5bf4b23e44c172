//! The grammatical words of English that the judge knows. None is special to one trade.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Words that carry grammar, or talk about a text, and say nothing of its subject.
const FILLER: &str = "a about above according across actually additional additionally after \
    again against all along already also although always am among an and another answer any \
    anything are aren around article as at based be because been before being below besides \
    between both but by can cannot context could couldn currently d despite did didn do \
    document does doesn doing don down due during each either else etc even ever every \
    finally following for from further furthermore get given had hadn has hasn have haven \
    having he her here hers herself him himself his how however i if in include included \
    includes including indeed information instead into is isn it its itself just like ll m \
    many may me meanwhile mention mentioned mentions might more moreover most much must my \
    myself nd neither never no none nor not note nothing now of off oh ok okay on once one \
    ones only onto or other others otherwise our ours out over overall own passage passages \
    per please provided question quite rather rd re really s said same say says several \
    shall she should shouldn since so some something st still successfully such summary t th \
    than that the their theirs them themselves then there therefore these they this those \
    though through thus to too under unfortunately until up upon us various ve very via was \
    wasn we well were weren what when where whether which while who whom whose why will with \
    within without won would wouldn yeah yes yet you your yours yourself";

pub const MONTHS: &str =
    "january february march april may june july august september october november december";
pub const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
pub const NEGATIONS: &str = "not no never cannot none nothing neither nobody without";

pub fn is_filler(lower_case: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORDS.contains(lower_case)
}

/// Whether a list of words, parted by spaces, has this one.
pub fn among(list: &str, word: &str) -> bool {
    position(list, word).is_some()
}

pub fn position(list: &str, word: &str) -> Option<usize> {
    list.split(' ').position(|listed| listed == word)
}
