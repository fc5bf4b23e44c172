//! The English words and phrases that the rules know.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::tokens;

/// Words that carry grammar, or talk about a text, and say nothing of its subject.
const FILLER: &str = "a about above according across additional additionally after again against \
    all along already also although always am among an and another answer any anything are aren \
    around article as at based be because been before being below besides between both but by can \
    cannot context could couldn d despite did didn do document does doesn doing don down due during \
    each either else etc even ever every finally following for from further furthermore get given \
    had hadn has hasn have haven having he her here hers herself him himself his how however i if \
    in include included includes including indeed information instead into is isn it its itself \
    just like ll m many may me meanwhile mention mentioned mentions might more moreover most much \
    must my myself nd neither never no none nor not note nothing now of off oh ok okay on once one \
    ones only onto or other others otherwise our ours out over overall own passage passages per \
    please provided question quite rather rd re really s said same say says several shall she should \
    shouldn since so some something st still such summary t th than that the their theirs them \
    themselves then there therefore these they this those though through thus to too under until up \
    upon us various ve very via was wasn we well were weren what when where whether which while who \
    whom whose why will with within without won would wouldn yeah yes yet you your yours yourself";

pub const SMALL_NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
pub const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
pub const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth";
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub fn is_filler(lower_case: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORDS.contains(lower_case)
}

pub fn spelled_number(lower_case: &str) -> Option<usize> {
    let among = |list: &str| list.split(' ').position(|word| word == lower_case);
    among(SMALL_NUMBERS).or_else(|| among(TENS).map(|position| 20 + 10 * position))
}

/// Wording that shows what a passage is doing.
#[derive(Clone, Copy)]
pub enum Cue {
    /// Opens a clause that is only polite.
    Courtesy,
    /// Opens a clause that introduces the answer.
    Preamble,
    /// Owns up to an earlier mistake.
    Correction,
    Negation,
}

impl Cue {
    /// Phrases parted by `|`. Text is compared in lower case, with `n't` as ` not`.
    fn phrases(self) -> &'static str {
        match self {
            Self::Courtesy => {
                "hi|hello|hey|sure|certainly|of course|thanks|thank you|sorry|i m sorry|i am sorry|\
                 i apologize|i apologise|i hope|hope this|hope that|i m glad|i m happy to help|\
                 i d be happy|glad to help|happy to help|let me know|please let me know|feel free|please feel free|good luck|\
                 have a good|have a great|have a nice|have a wonderful|you re welcome|you are welcome|\
                 great question|good question|i know how|i understand how|i understand your|if you have any|if you need any"
            }
            Self::Preamble => {
                "here is|here are|here s|based on|according to the|in summary|in conclusion"
            }
            Self::Correction => {
                "i was wrong|i was mistaken|i misspoke|i misread|my mistake|my error|i made a mistake|\
                 i made an error|correct myself|quick correction|small correction|correct my|correct what i|for the mistake|\
                 for the error|was incorrect|i was incorrect|i mistakenly|i wrongly|i incorrectly|\
                 i take that back|i stand corrected"
            }
            Self::Negation => "not|no|never|cannot|none|nothing|neither|nobody|without",
        }
    }

    pub fn is_in(self, text: &str) -> bool {
        let text = spaced(text);
        self.phrases().split('|').any(|phrase| text.contains(&format!(" {phrase} ")))
    }

    pub fn opens(self, text: &str) -> bool {
        let text = spaced(text);
        let text = [" and", " so"]
            .iter()
            .find_map(|link| text.strip_prefix(link).filter(|rest| rest.starts_with(' ')))
            .unwrap_or(&text);
        self.phrases().split('|').any(|phrase| text.starts_with(&format!(" {phrase} ")))
    }
}

/// The words in lower case, each with one space on either side.
fn spaced(text: &str) -> String {
    tokens(text).iter().fold(" ".into(), |spaced, word| spaced + word + " ")
}
