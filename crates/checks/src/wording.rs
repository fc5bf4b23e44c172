//! The prompts that are built into the binary.

/// The instructions and the schema that are built into the binary, from `prompts/`.
#[derive(Debug, Clone, Copy)]
pub struct Wording {
    /// `NAME.md` and `NAME.schema.json` in the user's own folder replace them.
    pub name: &'static str,
    pub instructions: &'static str,
    pub schema: &'static str,
}

/// Includes `prompts/NAME.md`, with the schema of the same name or of a second one.
macro_rules! wording {
    ($name:literal) => {
        $crate::wording::wording!($name, $name)
    };
    ($name:literal, $schema:literal) => {
        $crate::Wording {
            name: $name,
            instructions: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/prompts/",
                $name,
                ".md"
            )),
            schema: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/prompts/",
                $schema,
                ".schema.json"
            )),
        }
    };
}
pub(crate) use wording;

impl Wording {
    pub const REGENERATE: Self = wording!("regenerate");
    pub const RUBRIC: Self = wording!("rubric");
}
