//! `veriqueue webhook`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use serde_json::json;
use uuid::Uuid;
use veriqueue_server::webhooks;
use veriqueue_store::{Delivery, DeliveryFilter, DeliveryState, Store, Webhook, WebhookFormat};

use crate::output::{Listing, show_time};
use crate::render::harmless;
use crate::settings::Settings;

const PAGE: i64 = 1000;

#[derive(clap::Args)]
#[command(
    after_help = "Example: veriqueue webhook add http://127.0.0.1:9000/hook --events 'alert.#'"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Register an endpoint and print its signing secret; `veriqueue serve` delivers to it
    #[command(
        after_help = "Example: veriqueue webhook add http://127.0.0.1:9000/hook --events 'job.*.block.*,alert.#'"
    )]
    Add {
        url: String,
        /// Routing keys, in which * is one word and # is any number. With --format slack, the
        /// default is alert.#,batch.#
        #[arg(long, value_name = "FILTERS", default_value = "#", value_delimiter = ',')]
        #[arg(default_value_if("format", "slack", "alert.#,batch.#"))]
        #[arg(value_parser = webhooks::parse_filter)]
        events: Vec<String>,
        /// Send application/cloudevents+json, and not application/json
        #[arg(long, conflicts_with = "format")]
        cloudevents: bool,
        /// What to send: the `event` itself, or with `slack` a sentence for a chat channel
        #[arg(long, default_value = "event")]
        format: WebhookFormat,
    },
    /// Give an endpoint a new signing secret, and print it
    #[command(
        after_help = "Example: veriqueue webhook rotate 5b0c7c1e-9d3a-4a57-8a55-0d1f2c6e7b90"
    )]
    Rotate {
        id: Uuid,
        /// How long deliveries are signed with the old secret as well
        #[arg(long, value_name = "TIME", default_value = "24h")]
        overlap: humantime::Duration,
    },
    /// List the endpoints
    #[command(after_help = "Example: veriqueue webhook list")]
    List,
    /// Remove an endpoint and its deliveries
    #[command(
        after_help = "Example: veriqueue webhook remove 5b0c7c1e-9d3a-4a57-8a55-0d1f2c6e7b90"
    )]
    Remove { id: Uuid },
    /// List deliveries, oldest first
    #[command(after_help = "Example: veriqueue webhook deliveries --state failed")]
    Deliveries(DeliveryArgs),
    /// Send deliveries again, and enable an endpoint that was disabled
    #[command(after_help = "Example: veriqueue webhook resend --state failed")]
    #[command(arg_required_else_help = true)]
    Resend(DeliveryArgs),
}

#[derive(clap::Args)]
struct DeliveryArgs {
    /// One delivery's number
    delivery: Option<i64>,
    /// Only this endpoint's
    #[arg(long, value_name = "ID")]
    webhook: Option<Uuid>,
    /// Only those that are pending, delivered or failed
    #[arg(long)]
    state: Option<DeliveryState>,
}

impl From<DeliveryArgs> for DeliveryFilter {
    fn from(DeliveryArgs { delivery, webhook, state }: DeliveryArgs) -> Self {
        Self { delivery, webhook, state }
    }
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = match args.action {
        Action::Add { .. } => settings.migrated_store().await?,
        _ => settings.store().await?,
    };
    let listing = Listing { json: args.json };
    match args.action {
        Action::Add { url, events, cloudevents, format } => {
            // Not a value parser, whose complaint would repeat a password in the URL.
            let url = webhooks::parse_endpoint(&url).map_err(|fault| anyhow!(fault))?;
            let added = webhooks::add(&store, &url, &events, cloudevents, format).await?;
            print_secret(added, listing)?;
        }
        Action::Rotate { id, overlap } => {
            print_secret(webhooks::rotate(&store, id, overlap.into()).await?, listing)?;
        }
        Action::List => {
            for webhook in store.webhooks().await? {
                listing.print(&webhooks::shown(webhook), describe)?;
            }
        }
        Action::Remove { id } => store.remove_webhook(id).await?,
        Action::Deliveries(filter) => list_deliveries(&store, filter.into(), listing).await?,
        Action::Resend(filter) => {
            let filter = DeliveryFilter::from(filter);
            ensure!(filter != DeliveryFilter::default(), "name a delivery, --webhook or --state");
            let resent = store.resend(filter).await?;
            ensure!(resent > 0, "no delivery matches; `veriqueue webhook deliveries` lists them");
            listing
                .print(&json!({ "resent": resent }), |_| format!("{resent} will be sent again."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_secret((webhook, secret): (Webhook, String), listing: Listing) -> anyhow::Result<()> {
    let webhook = webhooks::shown(webhook);
    if listing.json {
        let mut added = json!(webhook);
        added["secret"] = secret.into();
        writeln!(io::stdout(), "{added}")?;
    } else {
        writeln!(io::stdout(), "{secret}")?;
        eprintln!("{}", describe(&webhook));
    }
    Ok(())
}

async fn list_deliveries(
    store: &Store,
    filter: DeliveryFilter,
    listing: Listing,
) -> anyhow::Result<()> {
    let mut after = 0;
    loop {
        let page = store.deliveries(filter, after, PAGE).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.delivery;
        for delivery in &page {
            listing.print(delivery, describe_delivery)?;
        }
    }
}

fn describe(webhook: &Webhook) -> String {
    let disabled = webhook.disabled_at.map(|at| format!("  disabled {}", show_time(at)));
    let Webhook { id, url, events, .. } = webhook;
    format!("{id}  {url}  {}{}", events.join(","), disabled.unwrap_or_default())
}

fn describe_delivery(delivery: &Delivery) -> String {
    let Delivery { delivery, webhook, routing_key, state, attempts, status, error, .. } = delivery;
    let answer = match (status, error) {
        (Some(status), _) => format!("HTTP {status}"),
        (None, Some(error)) => harmless(error),
        (None, None) => String::new(),
    };
    format!("{delivery:>8}  {webhook}  {state:<9}  {routing_key}  attempts: {attempts}  {answer}")
}
