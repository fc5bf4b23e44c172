//! What can be told about a text without the model: its outline, its statements and their words.

mod answers;
mod blocks;
mod citations;
mod clauses;
mod codes;
mod fields;
pub mod grammar;
mod index;
mod line;
mod literal;
mod outline;
mod phrase;
mod statement;
mod statements;

pub use answers::{YesOrNo, join_answers, questions};
pub use codes::Capitals;
pub use index::Index;
pub use literal::{Literal, Shape, label_words};
pub use outline::{LineKind, outline};
pub use phrase::{Keys, Phrase, Word, stem};
pub use statement::{Role, Statement};
pub use statements::statements;

#[cfg(test)]
mod tests;
