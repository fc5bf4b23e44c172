//! Erasing reaches every copy that a recheck made, or is making.

use serde_json::json;

use super::site::Site;
use crate::support::{job, jobs, with};

const KEPT: &str = "SELECT count(body) FROM jobs";

#[tokio::test]
async fn a_copy_goes_with_an_owner_that_its_original_got_later_and_so_does_a_copy_that_was_refused()
{
    let site = Site::new("").await;
    site.submit(&[with(job("a"), json!({"owner": "ann"}))], "--batch first").await;
    site.submit(&[json!({"id": "a", "text": "Another."})], "--batch taken").await;
    site.ok("batch recheck first --as second").await;
    site.ok("batch recheck second --as third").await;
    site.ok("batch recheck second --as taken").await;
    site.submit(&[with(job("a"), json!({"owner": "bo"}))], "--batch first").await;

    let erased = site.json("erase --owner bo").await.remove(0);

    assert_eq!(erased, json!({"jobs": 3, "messages": 1}));
    assert_eq!(site.count(KEPT).await, 1);
    assert_eq!(site.count("SELECT count(body) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn copies_that_are_made_while_their_owner_is_erased_are_erased_too_or_never_made() {
    let site = Site::new("").await;
    let owned = jobs("j", 250).into_iter().map(|job| with(job, json!({"owner": "ann"})));
    site.submit(&Vec::from_iter(owned), "--batch first").await;
    let waiting = "SELECT count(*) FROM pg_stat_activity \
                   WHERE datname = current_database() AND wait_event_type = 'Lock'";
    // The recheck has read its first page, and cannot store it, when `erase` looks for the owner's jobs.
    let mut barrier = site.database.begin().await.unwrap();
    sqlx::raw_sql("LOCK runs IN SHARE MODE").execute(&mut *barrier).await.unwrap();
    let recheck = site.start("batch recheck first --as second");
    site.until_count(waiting, 1).await;
    let erase = site.start("erase --owner ann");
    site.until_count(waiting, 2).await;

    barrier.commit().await.unwrap();

    erase.wait().await.expect(0);
    assert_eq!(site.count(KEPT).await, 0);
    recheck.wait().await.expect(0);
    assert_eq!(site.count(KEPT).await, 0);
    assert_eq!(site.count("SELECT count(*) FROM runs").await, 0);
}
