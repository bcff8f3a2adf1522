//! The site's folder, in which only the site's own files are ever replaced or removed.
//!
//! Each file ends in a stamp with its own path, so a copy that someone made of a page is theirs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use walkdir::WalkDir;

use crate::base::files;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{self, Collection, EVIDENCE};
use crate::report::publish::change::{Change, read_if_there};

pub const STUDIES: &str = "studies";
/// Not `skills`, which would be the collection's own where the site is written at its top.
pub const SKILLS: &str = "by-skill";

pub struct Folder {
    root: PathBuf,
    written: Mutex<HashSet<PathBuf>>,
}

impl Folder {
    /// Refuses before anything is written if one of `first_files` is someone else's.
    pub fn open(collection: &Collection, root: &Path, first_files: &[&str]) -> Result<Self> {
        let root = files::normalise(&std::path::absolute(root).cannot("find", root)?);
        let refusal = |fault: &str| {
            Err(Error::new(fault).at(&root).help("name a folder of its own, such as site"))
        };
        if root.exists() && !root.is_dir() {
            return refusal("is a file");
        }
        if EVIDENCE
            .iter()
            .chain(&[collection::SKILLS])
            .any(|folder| root.starts_with(collection.path(folder)))
        {
            return refusal("lies among the skills or the evidence, which a site would spoil");
        }
        let folder = Self { root, written: Mutex::default() };
        first_files.iter().try_for_each(|name| folder.own_file(name).map(drop))?;
        Ok(folder)
    }

    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let (path, old) = (self.root.join(name), self.own_file(name)?);
        let new = format!("{}\n{}\n", content.trim_end(), stamp(name));
        self.written.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone());
        Change::between(path, old, Some(new.into_bytes())).as_ref().map_or(Ok(()), Change::apply)
    }

    /// Removes what an earlier `report` wrote and this one did not. Returns the number of files written.
    pub fn prune(self) -> Result<usize> {
        let written = self.written.into_inner().unwrap_or_else(PoisonError::into_inner);
        let walk = |folder| WalkDir::new(self.root.join(folder)).max_depth(2);
        let pages = [STUDIES, SKILLS].into_iter().flat_map(walk).flatten();
        let pages = pages.filter(|page| page.file_type().is_file()).map(|page| page.into_path());
        for path in pages.filter(|path| !written.contains(path)).collect::<Vec<_>>() {
            let name = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy();
            if name.ends_with(".html")
                && files::read(&path).is_ok_and(|bytes| is_stamped(&bytes, &name))
            {
                fs::remove_file(&path).cannot("remove", &path)?;
                // This fails, rightly, while the study's folder holds anything else.
                let _ = path.parent().map(fs::remove_dir);
            }
        }
        Ok(written.len())
    }

    fn own_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(name);
        match read_if_there(&path)? {
            Some(bytes) if !is_stamped(&bytes, name) => {
                Err(Error::new("was not written by sugarpill, and is left as it is")
                    .at(path)
                    .help("move it away, or give the site another folder"))
            }
            own => Ok(own),
        }
    }
}

fn stamp(name: &str) -> String {
    let (open, close) = if name.ends_with(".css") { ("/*", "*/") } else { ("<!--", "-->") };
    format!("{open} Written by sugarpill report as {name} {close}")
}

fn is_stamped(bytes: &[u8], name: &str) -> bool {
    bytes.trim_ascii_end().ends_with(stamp(name).as_bytes())
}
