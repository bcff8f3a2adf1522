//! Inspect's `.eval` file: a zip archive of JSON files.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use serde_json::Value;
use zip::ZipArchive;

use crate::analyze::json;
use crate::base::files::{self, MAX_FILE_BYTES};
use crate::base::json::Loose;
use crate::error::{Error, Result};

pub const SIGNATURE: &[u8] = b"PK\x03\x04";

/// The parts of a sample that are read. Its messages and events are far larger.
const KEPT: [&str; 8] =
    ["id", "epoch", "target", "scores", "error", "limit", "model_usage", "total_time"];

/// Unpacks a log into the document that `--log-format json` would have written.
pub fn unpack(bytes: &[u8]) -> Result<Value> {
    let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut archive = Archive { zip, bytes_left: MAX_FILE_BYTES };
    // A log that was interrupted has only its journal.
    let headers = ["header.json", "_journal/start.json"].map(|name| archive.named(name));
    let header = headers.concat().first().map(|index| archive.read(*index)).transpose()?;
    let Some(mut log @ Value::Object(_)) = header else {
        return Err(Error::new("is a zip archive, such as a spreadsheet, and not an Inspect log")
            .help("save a spreadsheet as CSV"));
    };
    if headers[0].is_empty() {
        log["status"] = "started".into();
    }
    let mut samples = Vec::new();
    for index in archive.named("summaries.json") {
        samples.extend_from_slice(archive.read(index)?.items());
    }
    // The summaries of older versions leave out the tokens and the time.
    let fits = archive.zip.decompressed_size().is_some_and(|size| size < MAX_FILE_BYTES.into());
    if samples.first().is_none_or(|first| fits && first.get("model_usage").is_none()) {
        for index in archive.named("samples/") {
            let mut sample = archive.read(index)?;
            let kept = KEPT.map(|key| (key, sample.get_mut(key).map(Value::take)));
            samples.push(Value::from_iter(kept));
        }
    }
    // A sample that was run again is written again, and the later one counts.
    let key = |sample: &Value| (sample["epoch"].as_u64(), sample["id"].label());
    let latest: BTreeMap<_, _> = samples.into_iter().map(|sample| (key(&sample), sample)).collect();
    log["samples"] = latest.into_values().collect();
    Ok(log)
}

struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// How much more may be unpacked.
    bytes_left: u64,
}

impl Archive<'_> {
    /// The indices of the JSON files whose names start with `start`.
    fn named(&self, start: &str) -> Vec<usize> {
        let is_wanted =
            |name: &[u8]| name.starts_with(start.as_bytes()) && name.ends_with(b".json");
        let names = self.zip.file_names_raw().enumerate();
        names.filter(|(_, name)| is_wanted(name)).map(|(index, _)| index).collect()
    }

    fn read(&mut self, index: usize) -> Result<Value> {
        let member = self.zip.by_index(index).map_err(damaged)?;
        let mut bytes = Vec::new();
        member.take(self.bytes_left + 1).read_to_end(&mut bytes).map_err(damaged)?;
        self.bytes_left = self.bytes_left.checked_sub(bytes.len() as u64).ok_or_else(|| {
            Error::new("unpacks to more than the limit of 256 MiB")
                .help("finish the log with `inspect eval-retry`, which writes its summaries")
        })?;
        let documents = files::decode(&bytes).and_then(|text| json::parse(&text));
        Ok(documents.map_err(|error| damaged(error.message))?.pop().unwrap_or_default())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("is a damaged zip archive: {cause}")).help("copy the file again")
}
