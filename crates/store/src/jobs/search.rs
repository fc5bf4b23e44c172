//! Finds jobs by a part of their id or their `generation_id`.

use veriqueue_model::JobKey;

use crate::{Result, Store};

impl Store {
    /// Up to `most` jobs whose id or `generation_id` holds `words`, in any case. It reads only two
    /// indexes, and stops once it has enough.
    pub async fn search_jobs(&self, words: &str, most: i64) -> Result<Vec<JobKey>> {
        let query = sqlx::query_as(
            "(SELECT batch, id FROM jobs WHERE id ~ $1 LIMIT $2)
             UNION (SELECT batch, id FROM jobs WHERE generation_id ~ $1 LIMIT $2)
             ORDER BY batch, id LIMIT $2",
        );
        let query = query.persistent(false).bind(in_any_case(words)).bind(most);
        let keys: Vec<(String, String)> = query.fetch_all(&self.pool).await?;
        Ok(keys.into_iter().map(|(batch, id)| JobKey { batch, id }).collect())
    }
}

/// A regular expression for exactly these words. Ids are compared as bytes, for which PostgreSQL
/// knows the cases of ASCII letters only, so each letter's cases are spelled out.
fn in_any_case(words: &str) -> String {
    let mut pattern = String::new();
    for character in words.chars() {
        if character.is_alphabetic() {
            let lower = character.to_lowercase();
            let upper = character.to_uppercase();
            pattern.push_str(&format!("(?:{character}|{lower}|{upper})"));
        } else if character.is_ascii_punctuation() {
            pattern.extend(['\\', character]);
        } else {
            pattern.push(character);
        }
    }
    pattern
}
