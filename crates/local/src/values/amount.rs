//! A number with its unit, and when it is a fair way to state another.

use super::units::{Dimension, Unit};

/// Rounding may move an amount by no more than this share: 3.5 stars are not 4.
const ROUNDING: f64 = 0.04;
/// How far "about", and how far "over" or "under", may be from the true amount.
const ABOUT: f64 = 0.06;
const BEYOND: f64 = 0.25;

/// How exactly an amount is meant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hedge {
    Exact,
    About,
    Over,
    Under,
    /// "One", "a week" and "third" can support an amount, but are too often mere words to be
    /// checked.
    Implied,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Amount {
    pub number: f64,
    /// The place of the last digit that is written: 0.01 in `4.99`, and 100,000 in `1.2 million`.
    pub step: f64,
    pub unit: Unit,
    pub hedge: Hedge,
}

impl Amount {
    pub fn exact(number: f64, unit: Unit) -> Self {
        Self { number, step: 1.0, unit, hedge: Hedge::Exact }
    }

    pub fn dimension(&self) -> Dimension {
        self.unit.dimension
    }

    pub fn in_base_unit(&self) -> f64 {
        self.number * self.unit.size
    }

    /// A count so low that any source is likely to have it somewhere.
    pub fn is_small(&self) -> bool {
        !self.dimension().has_unit() && self.step == 1.0 && self.number.abs() <= 12.0
    }

    pub fn is_in_cents(&self) -> bool {
        self.dimension().is_money() && self.unit.size < 1.0
    }

    /// The least and the greatest true number that this may stand for. The sign is ignored, since a
    /// text may give it in words: "a loss of $5".
    pub fn reach(&self) -> (f64, f64) {
        let number = self.number.abs();
        let rounding = (self.step / 2.0).min(number * ROUNDING) + number * 1e-12;
        let (below, above) = match self.hedge {
            Hedge::Exact | Hedge::Implied => (0.0, 0.0),
            Hedge::About => (ABOUT, ABOUT),
            Hedge::Over => (0.0, BEYOND),
            Hedge::Under => (BEYOND, 0.0),
        };
        (number - rounding.max(number * below), number + rounding.max(number * above))
    }

    /// Whether this states a number that is in its own unit.
    pub fn states(&self, number: f64) -> bool {
        let (least, greatest) = self.reach();
        (least..=greatest).contains(&number.abs())
    }

    /// `other` in this amount's unit, if the two can be of one kind.
    pub fn convert(&self, other: &Self) -> Option<f64> {
        let own = self.dimension();
        let theirs = other.dimension();
        if own.converts_to(theirs) {
            Some(other.in_base_unit() / self.unit.size)
        } else if !own.has_unit() || matches!(theirs, Dimension::Unknown | Dimension::Bare) {
            Some(other.number)
        } else {
            None
        }
    }

    /// Payment services give amounts in cents, and often do not say so.
    pub fn as_cents(&self) -> Option<Self> {
        let may_be_cents = self.dimension() == Dimension::Unknown
            && self.step == 1.0
            && self.number.abs() >= 100.0;
        may_be_cents.then_some(Self { unit: Unit::CENTS, ..*self })
    }

    /// Whether the two are one amount, as a field's and the answer's copy of it are.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.convert(other).is_some_and(|number| (number.abs() - self.number.abs()).abs() < 1e-9)
    }

    pub fn is_met_by(&self, source: &Self) -> bool {
        // A field may hold 7.5% as 0.075, and 40 cents as 0.4.
        let is_fraction = self.unit.size == 0.01 && source.dimension() == Dimension::Unknown;
        let is_in_main_units = !self.dimension().has_unit() && source.dimension().is_money();
        let is_in_cents = self.dimension().is_money()
            && source.as_cents().is_some_and(|cents| self.is_same_as(&cents));
        self.convert(source).is_some_and(|number| self.states(number))
            || is_in_cents
            || is_fraction && self.states(source.number * 100.0)
            || is_in_main_units && self.states(source.in_base_unit())
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Dimension::Money(sign) = self.dimension() else {
            return write!(f, "{}", (self.number * 1e4).round() / 1e4);
        };
        let places = if self.step < 1.0 && self.unit.size < 1.0 { 3 } else { 2 };
        let digits = format!("{:.places$}", self.in_base_unit());
        write!(f, "{}{}", String::from_iter(sign), digits.trim_end_matches(".00"))
    }
}
