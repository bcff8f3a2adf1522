//! The JSON files that sugarpill writes and must read for ever.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Writes indented JSON, with a final newline.
pub fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our records have only string keys") + "\n"
}

/// Parses a `kind` of record, telling one from a newer release apart from a damaged one.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], kind: &str, newest: u32) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Header {
        version: u32,
    }

    let damaged = |cause: serde_json::Error| {
        Error::new(format!("is not a valid {kind}: {cause}"))
            .line(cause.line())
            .help("restore it with `git restore`")
    };
    // Our own files open with their version, which spares a second pass over each of them.
    if !bytes.starts_with(format!("{{\n  \"version\": {newest},").as_bytes()) {
        let Header { version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if version > newest {
            return Err(Error::new(format!(
                "is a version {version} {kind}, and this release reads up to version {newest}"
            ))
            .help("upgrade sugarpill"));
        }
    }
    serde_json::from_slice(bytes).map_err(damaged)
}
