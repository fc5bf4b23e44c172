//! `veriqueue token`

use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use veriqueue_store::{Role, Token};

use crate::output::{Listing, show_time};
use crate::render::harmless;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue token create --role operate --name $USER")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it; it cannot be shown again
    #[command(after_help = "Example: TOKEN=$(veriqueue token create --role submit --name shop)")]
    Create {
        /// submit (send jobs, read their reports), read (see everything), review (see and decide) or operate (do everything)
        #[arg(long)]
        role: Role,
        /// Who holds it; the audit records this
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        name: Option<String>,
        /// Confine it to the batches whose names match, where * stands for anything; may be repeated
        #[arg(long, value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
        batches: Vec<String>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = "Example: veriqueue token list --json")]
    List(Listing),
    /// Revoke a token at once, and end its console sessions
    #[command(after_help = "Example: veriqueue token revoke shop")]
    Revoke {
        /// Its id, the token itself, or a name, which revokes every token that has it
        token: String,
        #[command(flatten)]
        listing: Listing,
    },
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = match args.action {
        Action::Create { .. } => settings.migrated_store().await?,
        _ => settings.store().await?,
    };
    let (tokens, listing) = match args.action {
        Action::Create { role, name, batches } => {
            let secret = veriqueue_server::new_token();
            let batches = if batches.is_empty() { None } else { Some(&*batches) };
            let token = store.add_token(&secret, role, name.as_deref(), batches).await?;
            writeln!(io::stdout(), "{secret}")?;
            eprintln!("{}", describe(&token));
            return Ok(ExitCode::SUCCESS);
        }
        Action::List(listing) => (store.tokens().await?, listing),
        Action::Revoke { token, listing } => (store.revoke_tokens(&token).await?, listing),
    };
    for token in &tokens {
        listing.print(token, describe)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(token: &Token) -> String {
    let last_change = match token.revoked_at {
        Some(time) => format!("revoked {}", show_time(time)),
        None => format!("created {}", show_time(token.created_at)),
    };
    let mut holder = token.name.clone();
    if let Some(patterns) = &token.batches {
        holder += &format!("  only {}", patterns.join(", "));
    }
    format!("{}  {:<7}  {last_change}  {}", token.id, token.role, harmless(&holder))
}
