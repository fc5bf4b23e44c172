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
    /// The address, login or privileges are wrong.
    #[error("{0}")]
    Misconfigured(String),
    #[error(
        "DATABASE_URL leads to a pooler in transaction mode, which veriqueue cannot use; give the \
         database's direct address, or set the pooler to session mode"
    )]
    SharedSessions,
    #[error("the database lacks veriqueue's tables, or has older ones; run `veriqueue migrate`")]
    Unmigrated,
    #[error("a newer veriqueue has upgraded the database's tables; install that version here too")]
    NewerTables,
    #[error(
        "the tables cannot be upgraded while workers of an older version are alive ({0}); stop \
         them, and wait for the lease of any that was killed to run out"
    )]
    OlderWorkers(String),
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
    pub(crate) fn no_batch(name: &str) -> Self {
        Self::NotFound(format!("batch `{}`", name.escape_debug()))
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let unusable = |error| {
            Self::Misconfigured(format!("the database at DATABASE_URL cannot be used: {error}"))
        };
        let code = match &error {
            sqlx::Error::Database(error) => error.code().unwrap_or_default().into_owned(),
            sqlx::Error::Configuration(_) => return unusable(error),
            sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_) => {
                return Self::Refused(error);
            }
            _ => return Self::Unavailable(error),
        };
        // PostgreSQL's error codes begin with two characters for their class.
        match code.split_at_checked(2).unwrap_or_default() {
            // A prepared statement is there twice, or is gone.
            ("42", "P05") | ("26", "000") => Self::SharedSessions,
            // PgBouncer has one code for all of its errors, a wrong login among them.
            ("08", "P01") if is_bad_login(&error.to_string()) => unusable(error),
            // A wrong login, an unknown database, or a missing table or privilege.
            ("28" | "3D" | "42", _) => unusable(error),
            // A bad value, a broken constraint, or a limit that was passed.
            ("21" | "22" | "23" | "54", _) => Self::Refused(error),
            _ => Self::Unavailable(error),
        }
    }
}

fn is_bad_login(message: &str) -> bool {
    let signs = ["authentication failed", "no such database", "no such user"];
    signs.iter().any(|sign| message.contains(sign))
}
