//! What a model is asked, and what it answers.

pub struct Pair<'a> {
    pub premise: &'a str,
    pub hypothesis: &'a str,
}

/// Log-odds: 0 is an even chance, and 4.6 is 99%.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scores {
    /// That the hypothesis follows from the premise.
    pub support: f32,
    /// That they cannot both hold.
    pub conflict: f32,
}
