//! What can be told about English text without the model.

mod claims;
mod index;
mod lexicon;
mod passages;
mod words;

pub use claims::{Claim, claims};
pub use index::Index;
pub use lexicon::Cue;
pub use passages::{Passage, passages};
pub use words::{Kind, Word, keys, words};
