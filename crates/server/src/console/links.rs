//! Making links, and keeping them within the console.

use axum::http::{HeaderMap, Uri, header};
use serde::Serialize;

/// A link to `path` with `query` encoded.
pub fn link(path: &str, query: impl Serialize) -> String {
    with_query(path, &serde_urlencoded::to_string(query).expect("a query is flat"))
}

fn with_query(path: &str, query: &str) -> String {
    if query.is_empty() {
        return path.into();
    }
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}{query}")
}

/// `path` if it is a page of this site, so that no link or redirect can lead to another.
pub fn own_page(path: &str) -> Option<&str> {
    let is_own = path.starts_with('/')
        && !path[1..].starts_with(['/', '\\'])
        && path.bytes().all(|byte| byte.is_ascii_graphic());
    is_own.then_some(path)
}

/// The page that a link or a form was on.
pub fn referring_page(headers: &HeaderMap) -> Option<String> {
    let page: Uri = headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
    own_page(page.path_and_query()?.as_str()).map(Into::into)
}

pub fn job_link(batch: &str, id: &str) -> String {
    link("/job", [("batch", batch), ("id", id)])
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_consoles_own_pages_are_led_to() {
        assert_eq!(super::own_page("/job?batch=a&id=%2F"), Some("/job?batch=a&id=%2F"));
        for other in ["", "//a.invalid", "/\\a.invalid", "/\t/a.invalid", "https://a.invalid/"] {
            assert_eq!(super::own_page(other), None);
        }
    }
}
