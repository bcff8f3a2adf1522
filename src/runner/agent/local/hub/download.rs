//! One file's download: shown, resumed and checked.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::remote::{self, Remote, RemoteFile};
use crate::base::files::Digest;
use crate::base::interrupt;
use crate::error::{Error, Exit, IoContext, Result};

/// Tries in a row that may fail without gaining a byte.
const TRIES: u32 = 3;
/// The smallest download that gets a progress bar.
const WORTH_SHOWING: u64 = 16 << 20;

/// Downloads a file to `blob`, which appears only once it is whole and its checksum matches.
pub fn save(remote: &Remote, file: &RemoteFile, blob: &Path) -> Result<()> {
    let partial = blob.with_extension("incomplete");
    let length = || fs::metadata(&partial).map_or(0, |metadata| metadata.len());
    let bar = progress_bar(file);
    let (mut furthest, mut failures) = (length(), 0);
    while let Err(error) = append(remote, file, &partial, &bar) {
        failures = if length() > furthest { 0 } else { failures + 1 };
        furthest = furthest.max(length());
        if failures == TRIES || error.exit != Exit::Incomplete || interrupt::requested() {
            bar.abandon();
            return Err(error);
        }
    }
    bar.finish_and_clear();

    if checksum(&partial, file)? != file.checksum {
        fs::remove_file(&partial).cannot("remove", &partial)?;
        return Err(Error::new(format!(
            "the download of {} does not have the hub's checksum",
            file.label
        ))
        .help("it was discarded: repeat the command")
        .exit(Exit::Incomplete));
    }
    fs::rename(&partial, blob).cannot("write", blob)
}

fn append(remote: &Remote, file: &RemoteFile, partial: &Path, bar: &ProgressBar) -> Result<()> {
    let mut output =
        File::options().create(true).append(true).open(partial).cannot("write", partial)?;
    let held = output.metadata().cannot("read", partial)?.len();
    if file.size.is_some_and(|size| held >= size) {
        return Ok(());
    }
    // With no size to go by, a range might start past the end.
    let response = remote.get(file, if file.size.is_some() { held } else { 0 })?;
    let start = if response.status() == 206 { held } else { 0 };
    output.set_len(start).cannot("write", partial)?;
    bar.set_position(start);
    bar.reset_eta();

    let (mut body, mut chunk) = (response.into_body().into_reader(), vec![0; 256 << 10]);
    while !interrupt::requested() {
        let length =
            body.read(&mut chunk).map_err(|cause| remote::unreachable(&file.label, cause))?;
        if length == 0 && file.size.is_some_and(|size| bar.position() < size) {
            return Err(remote::unreachable(&file.label, "the connection closed early"));
        } else if length == 0 {
            return output.sync_data().cannot("write", partial);
        }
        output.write_all(&chunk[..length]).cannot("write", partial)?;
        bar.inc(length as u64);
    }
    Err(interrupt::error())
}

fn checksum(path: &Path, file: &RemoteFile) -> Result<String> {
    if file.checksum.len() == 64 {
        return Ok(Digest::of_file(path)?.to_string());
    }
    let id = git2::Oid::hash_file(git2::ObjectType::Blob, path);
    id.map(|id| id.to_string()).map_err(std::io::Error::other).cannot("read", path)
}

fn progress_bar(file: &RemoteFile) -> ProgressBar {
    let Some(size) = file.size.filter(|size| *size >= WORTH_SHOWING) else {
        return ProgressBar::hidden();
    };
    let _ = writeln!(std::io::stderr(), "Downloading {} ({})", file.label, HumanBytes(size));
    let style = ProgressStyle::with_template("  {bar:30} {bytes}/{total_bytes}, {eta} left");
    ProgressBar::new(size).with_style(style.expect("a valid template"))
}
