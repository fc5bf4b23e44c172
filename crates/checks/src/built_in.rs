//! The list of built-in checks.

use crate::Definition;

/// Each name is a file in `built_in/` that has a function `definition`.
macro_rules! built_in {
    ($($name:ident,)+) => {
        $(mod $name;)+

        pub(crate) fn definitions() -> Vec<Definition> {
            vec![$($name::definition()),+]
        }
    };
}

built_in! {
    contradiction,
    drift,
    grounding,
    citations,
}
