//! Holds what a run makes and its requests borrow, for as long as the run lasts.

use std::sync::OnceLock;

use veriqueue_redact::RedactedText;

use crate::redaction::Redaction;

#[derive(Default)]
pub(crate) struct Arena {
    pub(super) mended_texts: GrowingList<String>,
    pub(super) redacted_texts: GrowingList<RedactedText>,
    /// Made when a hosted model is first asked.
    pub(super) redaction: OnceLock<Box<Redaction>>,
}

/// A list that can grow while its items are borrowed.
#[derive(Default)]
pub(super) struct GrowingList<T>(OnceLock<Box<Link<T>>>);

struct Link<T> {
    item: T,
    rest: GrowingList<T>,
}

impl<T> GrowingList<T> {
    pub fn push(&self, item: T) -> &T {
        let mut last = self;
        while let Some(link) = last.0.get() {
            last = &link.rest;
        }
        let link = last.0.get_or_init(|| Box::new(Link { item, rest: Self(OnceLock::new()) }));
        &link.item
    }
}
