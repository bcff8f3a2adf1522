//! The key that a worker signs with.

use super::{Observer, Options};
use crate::base::signature::{KEY_VARIABLE, SigningKey};
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::format::log::Logs;

/// The key of `--sign`, or else that of the environment.
pub fn key(options: &Options) -> Result<Option<SigningKey>> {
    let key = SigningKey::find(options.sign.as_deref())?;
    if key.is_some() && options.no_sandbox {
        return Err(Error::new(
            "runs cannot be signed without a sandbox: the agent could take the key",
        )
        .help(format!("drop `--no-sandbox`; or drop `--sign` and unset {KEY_VARIABLE}")));
    }
    Ok(key)
}

/// Warns, before anything is spent, where the policy's `runners` would refuse the result.
pub fn warn_if_refused(
    collection: &Collection,
    key: Option<&SigningKey>,
    logs: &Logs,
    observer: &dyn Observer,
) {
    let runners = collection.policy().map(|policy| policy.runners.clone()).unwrap_or_default();
    let mut earlier = logs.journal.workers.iter().filter(|worker| worker.bears_on_result());
    let reason = match key {
        _ if runners.is_empty() => return,
        None => "there is no key to sign with (`--sign`)",
        Some(key) if !runners.contains(&key.public()) => "this key is not among them",
        _ if earlier
            .all(|worker| worker.signer.as_ref().is_some_and(|key| runners.contains(key))) =>
        {
            return;
        }
        _ => "its earlier runs were not signed by one",
    };
    observer.note(&format!(
        "The gate will refuse this study: the policy lists `runners`, and {reason}."
    ));
}
