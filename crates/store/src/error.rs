//! What can go wrong, by what the caller should do about it.

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The same request may work later.
    #[error("the database is unavailable: {0}")]
    Unavailable(sqlx::Error),
    #[error("the database did not answer in time")]
    TimedOut,
    /// The database will never take these values.
    #[error("the database refused the data: {0}")]
    Refused(sqlx::Error),
    /// The address, login, privileges or tables are wrong.
    #[error("{0}")]
    Misconfigured(String),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("the token does not reach the batch `{}`", .0.escape_debug())]
    OutOfScope(String),
    #[error("{0}")]
    Invalid(String),
    /// The request does not fit the state that things are in.
    #[error("{0}")]
    Conflict(String),
}

impl StoreError {
    pub(crate) fn shared_sessions() -> Self {
        Self::Misconfigured(
            "DATABASE_URL leads to a pooler in transaction mode, which veriqueue cannot use; give \
             the database's direct address, or set the pooler to session mode"
                .into(),
        )
    }

    pub(crate) fn no_batch(name: &str) -> Self {
        Self::NotFound(format!("batch `{}`", name.escape_debug()))
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        // PgBouncer has one code for all of its errors, a wrong login among them.
        let is_turned_away = |words| code == "08P01" && error.to_string().contains(words);
        let is_bad_login =
            ["authentication failed", "no such database", "no such user"].map(is_turned_away);
        match (if is_bad_login.contains(&true) { Some("28") } else { code.get(..2) }, &error) {
            _ if ["42P01", "42703", "42883"].contains(&&*code) => Self::Misconfigured(format!(
                "the database lacks veriqueue's tables, or has older ones; run `veriqueue migrate` ({error})"
            )),
            // A prepared statement is there twice, or is gone.
            _ if ["42P05", "26000"].contains(&&*code) => Self::shared_sessions(),
            (Some("28" | "3D" | "42"), _) | (_, sqlx::Error::Configuration(_)) => {
                Self::Misconfigured(format!("the database at DATABASE_URL cannot be used: {error}"))
            }
            (Some("21" | "22" | "23" | "54"), _)
            | (_, sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_)) => {
                Self::Refused(error)
            }
            _ => Self::Unavailable(error),
        }
    }
}
