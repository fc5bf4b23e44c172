//! Tells a code of letters alone, such as a booking's, from an ordinary word in capitals.
//!
//! "MAILED" is as near to "FAILED" as "QWZRTX" is to "QWZRTK". What tells them apart is the words
//! before them, and whether they are spelled as words are.

use std::ops::RangeInclusive;

use super::phrase::{Phrase, Word};
use crate::lexicon::among;

const LETTERS: RangeInclusive<usize> = 5..=10;
/// In how many letters a miscopied code may differ from the right one.
const MOST_SLIPS: usize = 2;
/// How far before a code the word that names it may stand.
const MOST_WORDS_BACK: usize = 8;
/// A shorter run without a vowel is often an abbreviation, such as "HTTPS".
const LEAST_CONSONANTS: usize = 6;

const IDENTIFIERS: &str = "id identifier code reference ref number pnr locator";
/// Things that go by a code. What follows one of these may also be its state.
const CODED_THINGS: &str = "booking reservation confirmation order ticket voucher coupon";
/// Before "code", these make it a status.
const STATUSES: &str = "status state error reason result response failure decline";
/// These may stand between a code and the word that names it.
const LINKS: &str = "is was are were and or";

const VOWELS: [char; 6] = ['A', 'E', 'I', 'O', 'U', 'Y'];
/// The groups of consonants that can start an English syllable, and those that can end one.
const SYLLABLE_STARTS: &str = "BL BR CH CHR CL CR DR DW FL FR GH GL GN GR KN PH PHR PL PR PS RH SC \
    SCH SCR SH SHR SK SL SM SN SP SPH SPL SPR SQ ST STR SW TH THR TR TW WH WR";
const SYLLABLE_ENDS: &str = "BT CH CK CT DD DTH FF FT GG GH GHT GN LD LF LK LL LM LP LT LTH MB MN \
    MP MPT NC NCH NCT ND NG NGTH NK NT NTH PH PT PTH RB RC RCH RD RF RG RK RL RLD RM RN RP RSH RST \
    RT RTH SC SH SK SM SP ST TCH TH TT WD WK WL WN WTH XT ZZ";

/// A run of capitals that may be a code.
pub struct Capitals {
    pub letters: String,
    naming: Naming,
}

/// What the words before a run of capitals say that it is.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Nothing,
    /// "Booking QWZRTK", but also "Booking FAILED".
    Thing,
    /// "The reference is QWZRTK".
    Identifier,
}

impl Capitals {
    /// `None` unless the word is five to ten capitals. `label` is that of the phrase's field.
    pub fn of(word: &Word, phrase: &Phrase, label: &str) -> Option<Self> {
        let letters = &phrase.text[word.bytes.clone()];
        if !is_run_of_capitals(letters) {
            return None;
        }
        let naming = naming(&phrase.text[..word.bytes.start], label);
        Some(Self { letters: letters.into(), naming })
    }

    /// Whether `known` is a code, and this is that code with a letter or two changed.
    pub fn is_miscopy_of(&self, known: &Self) -> bool {
        let slips = self.letters.bytes().zip(known.letters.bytes()).filter(|(a, b)| a != b).count();
        let is_near =
            self.letters.len() == known.letters.len() && (1..=MOST_SLIPS).contains(&slips);
        is_near && are_codes([self, known])
    }
}

/// The more the two look like words, the more plainly they must be called codes.
fn are_codes(both: [&Capitals; 2]) -> bool {
    if both.iter().all(|run| is_pronounceable(&run.letters)) {
        return both
            .iter()
            .all(|run| run.naming == Naming::Identifier && !is_participle(&run.letters));
    }
    let is_named = both.iter().any(|run| run.naming != Naming::Nothing);
    let is_all_consonants =
        |run: &&Capitals| run.letters.len() >= LEAST_CONSONANTS && !run.letters.contains(VOWELS);
    is_named || both.iter().all(is_all_consonants)
}

fn is_run_of_capitals(word: &str) -> bool {
    LETTERS.contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_uppercase())
}

/// Goes back from a run of capitals to the word that names it, past any earlier codes of a list.
fn naming(before: &str, label: &str) -> Naming {
    let is_gap = |c: char| !c.is_alphanumeric();
    let backwards = before.rsplit(is_gap).chain(label.rsplit(is_gap));
    let mut words = backwards.filter(|word| !word.is_empty()).take(MOST_WORDS_BACK);
    while let Some(word) = words.next() {
        let lower_case = word.to_lowercase();
        let singular = lower_case.trim_end_matches('s');
        if among(IDENTIFIERS, singular) {
            let is_status = words.next().is_some_and(|word| among(STATUSES, &word.to_lowercase()));
            return if is_status { Naming::Nothing } else { Naming::Identifier };
        }
        if among(CODED_THINGS, singular) {
            return Naming::Thing;
        }
        if !among(LINKS, &lower_case) && !is_run_of_capitals(word) {
            break;
        }
    }
    Naming::Nothing
}

/// As "FAILED" and "PENDING" are, and "SPRING" is not.
fn is_participle(letters: &str) -> bool {
    let stem = letters.strip_suffix("ED").or(letters.strip_suffix("ING"));
    stem.is_some_and(|stem| stem.contains(VOWELS))
}

/// Whether each group of consonants could stand where it does in an English word.
fn is_pronounceable(letters: &str) -> bool {
    let groups: Vec<_> = letters.split(VOWELS).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let joins_syllables = |group: &&str| {
        (0..=group.len()).any(|at| ends_syllable(&group[..at]) && starts_syllable(&group[at..]))
    };
    starts_syllable(first) && middle.iter().all(joins_syllables) && ends_syllable(last)
}

fn starts_syllable(consonants: &str) -> bool {
    consonants.len() <= 1 || among(SYLLABLE_STARTS, consonants)
}

fn ends_syllable(consonants: &str) -> bool {
    let singular = consonants.strip_suffix('S').unwrap_or(consonants);
    singular.len() <= 1 || among(SYLLABLE_ENDS, singular)
}
