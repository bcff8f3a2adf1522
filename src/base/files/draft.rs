//! Files and folders that are half written. Their writer holds a lock on each, so one that has
//! none was left by a crash, and is swept by the next command that writes beside it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Starts the name of anything half written. Readers and git skip such names.
pub const DRAFT_PREFIX: &str = ".sugarpill-draft-";

/// Makes a draft in `folder`, which is safe from sweeps until the returned file is dropped.
pub fn locked<Draft: AsRef<Path>>(
    folder: &Path,
    make: impl Fn(&mut tempfile::Builder) -> io::Result<Draft>,
) -> io::Result<(Draft, File)> {
    sweep_once(folder);
    loop {
        let draft = make(tempfile::Builder::new().prefix(DRAFT_PREFIX))?;
        let held = match File::open(&draft) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // Where there are no locks, nothing is swept either.
        let _ = held.lock();
        // Another command may have swept it just before the lock.
        if held.metadata()?.nlink() > 0 {
            return Ok((draft, held));
        }
    }
}

fn sweep_once(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !SWEPT.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.to_owned()) {
        return;
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)) {
        let path = entry.path();
        let is_plain = entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir());
        let Some(Ok(draft)) = is_plain.then(|| File::open(&path)) else { continue };
        if draft.try_lock().is_ok() {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_sweeps_what_a_crash_left_and_spares_what_is_being_written() {
        let folder = tempfile::tempdir().unwrap();
        let [file, tree, live] =
            ["file", "tree", "live"].map(|end| folder.path().join(format!("{DRAFT_PREFIX}{end}")));
        fs::write(&file, "").unwrap();
        fs::create_dir_all(tree.join("new")).unwrap();
        let held = File::create(&live).unwrap();
        held.lock().unwrap();

        crate::base::files::write_atomically(&folder.path().join("README.md"), "").unwrap();

        assert_eq!([file, tree, live].map(|path| path.exists()), [false, false, true]);
    }
}
