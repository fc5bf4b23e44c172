//! The name of a check, built in or the user's own.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};

/// A check's name is also that of its reply's schema, and providers take none longer than this.
const LONGEST: usize = 64;
/// An error repeats no more of a bad name than this many bytes.
const LONGEST_SHOWN: usize = 40;

/// Held in place, so that it is as cheap to pass around as an enum. Names sort by the alphabet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Check([u8; LONGEST]);

impl Check {
    pub const CONTRADICTION: Self = Self::named("contradiction");
    pub const DRIFT: Self = Self::named("drift");
    pub const GROUNDING: Self = Self::named("grounding");

    /// Those that run without being named, and that a worker of any version knows.
    pub const USUAL: [Self; 3] = [Self::CONTRADICTION, Self::DRIFT, Self::GROUNDING];

    /// For a name that is written in the source. Parse any other.
    pub const fn named(name: &str) -> Self {
        let mut bytes = [0; LONGEST];
        bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self(bytes)
    }

    pub fn as_str(&self) -> &str {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(LONGEST);
        str::from_utf8(&self.0[..length]).expect("a name is ASCII")
    }
}

impl std::str::FromStr for Check {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if (1..=LONGEST).contains(&name.len()) && name.bytes().all(is_plain) {
            return Ok(Self::named(name));
        }
        let name = name[..name.floor_char_boundary(LONGEST_SHOWN)].escape_debug();
        Err(format!(
            "`{name}` is not a check's name, which has up to {LONGEST} of a-z, 0-9, _ and -"
        ))
    }
}

impl TryFrom<String> for Check {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for Check {
    fn schema_name() -> Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The name of a built-in check, or of one in the settings.",
            "type": "string",
            "pattern": "^[a-z0-9_-]{1,64}$",
            "examples": Self::USUAL,
        })
    }
}
