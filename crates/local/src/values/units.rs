//! The units that amounts are converted between.

use crate::lexicon::among;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dimension {
    /// A number in a field or a cell, which may be of any unit.
    Unknown,
    /// A number in a sentence with nothing after it: a year, an hour, a code.
    Bare,
    /// A number of things.
    Count,
    Ordinal,
    /// With the currency's sign, if that is known.
    Money(Option<char>),
    Share,
    Duration,
    Length,
    Mass,
    Volume,
    Data,
    Energy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    pub dimension: Dimension,
    /// Its size in the dimension's base unit, which for a duration is a day.
    pub size: f64,
}

/// "Pounds" may be money or mass, so such words match any unit.
const UNITS: [(&str, Dimension, f64); 38] = {
    use Dimension::{Data, Duration, Energy, Length, Mass, Money, Share, Unknown, Volume};
    [
        ("$ usd cad aud nzd dollar dollars", Money(Some('$')), 1.0),
        ("€ eur euro euros", Money(Some('€')), 1.0),
        ("£ gbp", Money(Some('£')), 1.0),
        ("¥ jpy cny yen yuan 円 元", Money(Some('¥')), 1.0),
        ("₹ inr rupee rupees", Money(Some('₹')), 1.0),
        ("chf francs sek nok dkk kr pln zł", Money(None), 1.0),
        ("¢ c cent cents p pence", Money(None), 0.01),
        ("% ％ percent pct percentage", Share, 0.01),
        ("ms millisecond milliseconds", Duration, 1.0 / 86_400_000.0),
        ("sec secs second seconds", Duration, 1.0 / 86_400.0),
        ("min mins minute minutes", Duration, 1.0 / 1440.0),
        ("h hr hrs hour hours", Duration, 1.0 / 24.0),
        ("day days night nights", Duration, 1.0),
        ("week weeks", Duration, 7.0),
        ("month months mo", Duration, 365.0 / 12.0),
        ("year years yr yrs", Duration, 365.0),
        ("decade decades", Duration, 3650.0),
        ("mm millimetres millimeters", Length, 0.001),
        ("cm centimetres centimeters", Length, 0.01),
        ("inch inches", Length, 0.0254),
        ("ft foot feet", Length, 0.3048),
        ("m metre metres meter meters", Length, 1.0),
        ("km kilometre kilometres kilometer kilometers", Length, 1000.0),
        ("mi mile miles", Length, 1609.344),
        ("mg milligrams", Mass, 0.001),
        ("g gram grams", Mass, 1.0),
        ("lb lbs", Mass, 453.592),
        ("kg kilo kilos kilogram kilograms", Mass, 1000.0),
        ("tonne tonnes", Mass, 1_000_000.0),
        ("ml millilitres milliliters", Volume, 0.001),
        ("litre litres liter liters", Volume, 1.0),
        ("byte bytes", Data, 1e-9),
        ("kb kilobytes", Data, 1e-6),
        ("mb megabytes", Data, 0.001),
        ("gb gigabytes", Data, 1.0),
        ("tb terabytes", Data, 1000.0),
        ("kwh", Energy, 1.0),
        ("pound pounds x oz kw mph", Unknown, 1.0),
    ]
};

impl Unit {
    pub const UNKNOWN: Self = Self::plain(Dimension::Unknown);
    pub const CENTS: Self = Self { dimension: Dimension::Money(None), size: 0.01 };

    pub const fn plain(dimension: Dimension) -> Self {
        Self { dimension, size: 1.0 }
    }

    pub fn named(word: &str) -> Option<Self> {
        let (_, dimension, size) = UNITS.into_iter().find(|(names, ..)| among(names, word))?;
        Some(Self { dimension, size })
    }

    /// The unit that a field's name or a column's header gives, as `fee cents` and `max days` do.
    pub fn of_label(label: &str) -> Option<Self> {
        let words = label.split([' ', '(', ')']).filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(str::to_lowercase).collect();
        let unit_at = |at: usize| {
            let word = words[at].as_str();
            let is_suffix = at > 0 && at + 1 == words.len();
            // `day` and `year` name a point in time, and `min age` a minimum.
            match word {
                _ if among("day night week month year hour second meter", word) => None,
                _ if at > 0 && words[at - 1] == "per" => None,
                _ if (word == "min" || word.len() == 1 && word.is_ascii()) && !is_suffix => {
                    Self::named(word).filter(|_| among("$ %", word))
                }
                "s" => Self::named("seconds"),
                _ => Self::named(word),
            }
        };
        (0..words.len()).find_map(unit_at)
    }
}

impl Dimension {
    pub fn is_money(self) -> bool {
        matches!(self, Self::Money(_))
    }

    pub fn has_unit(self) -> bool {
        !matches!(self, Self::Unknown | Self::Bare | Self::Count | Self::Ordinal)
    }

    /// Whether an amount in the one can be converted into the other.
    pub fn converts_to(self, other: Self) -> bool {
        match (self, other) {
            (Self::Money(a), Self::Money(b)) => a.zip(b).is_none_or(|(a, b)| a == b),
            _ => self == other && self.has_unit(),
        }
    }
}
