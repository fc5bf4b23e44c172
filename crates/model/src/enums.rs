//! The closed sets of words that are spelled alike on the wire, in tables and on the command line.

/// Declares an enum whose serde, `Display` and `FromStr` forms are all its snake-case name.
/// Variants compare in the order written. The calling crate depends on serde, schemars and strum.
#[macro_export]
macro_rules! string_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::IntoStaticStr)]
        $(#[$meta])*
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word).ok_or_else(|| {
                    let known: Vec<_> = Self::ALL.iter().map(|known| known.as_str()).collect();
                    format!("`{word}` is not one of {}", known.join(", "))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(word: String) -> Result<Self, String> {
                word.parse()
            }
        }
    };
}

string_enum! {
    /// How much harm a fault could do. At `high`, any finding needs a person.
    #[derive(Default)]
    Stakes { #[default] Standard, High }
}

string_enum! {
    /// Whether somebody is waiting for the answer.
    #[derive(Default)]
    Priority { #[default] Bulk, Interactive }
}

string_enum! {
    /// Where a job is in its life.
    State { Queued, Running, Retrying, Done, Dead, Cancelled }
}

string_enum! {
    /// What may be done with a text, from best to worst.
    Verdict { Pass, Warn, Review, Block }
}

string_enum! {
    /// What became of a text.
    Disposition { Passed, Flagged, Regenerated, Quarantined }
}

string_enum! {
    /// The harm that a finding could do, from least to most.
    Severity { Minor, Major, Critical }
}

string_enum! {
    /// The part of a job that a quote comes from.
    Source { Text, History, Evidence }
}

string_enum! {
    /// What a source is, which decides what it can support.
    #[derive(Default)]
    SourceKind { #[default] Document, ToolResult, Instructions, User }
}

string_enum! {
    /// A way to mend a flagged text.
    Remedy { Regenerate, Rollback, Note }
}

string_enum! {
    /// Why a judge was asked.
    Why { First, Fallback, Escalated, Sample, Remedy }
}

string_enum! {
    /// Whether a person lets a text be served.
    Decision { Approve, Reject }
}

string_enum! {
    /// Why a job or message became a dead letter.
    Reason {
        InvalidJob,
        TooLarge,
        IdConflict,
        InvalidReply,
        Refused,
        JudgeRejected,
        JudgeUnavailable,
        Expired,
        Poison,
    }
}

impl State {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Dead | Self::Cancelled)
    }
}

impl Verdict {
    /// Whether a text with this verdict may be shown without a person's approval.
    pub fn serves(self) -> bool {
        self <= Self::Warn
    }
}
