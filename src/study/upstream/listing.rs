//! The files of a commit or a folder, read only when they are wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};
use tempfile::TempDir;

use crate::base::files::links::{self, Followed, Step};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::trees;
use crate::error::{Error, IoContext, Result};
use crate::format::skill::MAIN_FILE;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_SKILL_FILES: usize = 10_000;
const MAX_SKILL_BYTES: u64 = 256 << 20;
const MAX_LINKS: usize = 8;

pub struct Listing {
    files: BTreeMap<String, Mode>,
    store: Store,
}

enum Store {
    Commit { repository: Repository, id: Oid, blobs: BTreeMap<String, Oid>, _folder: TempDir },
    Folder(PathBuf),
}

/// A skill's folder or a rules file, with a copy in place of each link.
#[derive(Default)]
pub struct Content {
    pub files: Tree,
    /// Where those files really lie.
    pub origins: BTreeSet<String>,
    pub is_lone_file: bool,
    bytes: u64,
}

impl Listing {
    pub fn of_commit(repository: Repository, id: Oid, folder: TempDir) -> Result<Self> {
        let found = trees::blobs(&repository, repository.find_commit(id)?.tree_id())?;
        let files = found.iter().map(|(path, mode, _)| (path.clone(), *mode)).collect();
        let blobs = found.into_iter().map(|(path, _, blob)| (path, blob)).collect();
        Ok(Self { files, store: Store::Commit { repository, id, blobs, _folder: folder } })
    }

    /// Lists a folder. If `wanted` is a plain file, nothing deeper than it is listed.
    pub fn of_folder(folder: &Path, wanted: Option<&str>) -> Result<Self> {
        use std::os::unix::fs::MetadataExt;

        let is_file =
            |name: &str| folder.join(name).symlink_metadata().is_ok_and(|found| found.is_file());
        let depth = wanted.filter(|name| is_file(name)).map(|name| name.split('/').count());
        let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth.unwrap_or(64));
        let walk = walk
            .into_iter()
            .filter_entry(|found| !Tree::is_litter(&found.file_name().to_string_lossy()));
        let mut files = BTreeMap::new();
        for (entries, found) in walk.enumerate() {
            refuse_past_limit(entries)?;
            let found = found.map_err(std::io::Error::from).cannot("read", folder)?;
            if found.file_type().is_file() || found.file_type().is_symlink() {
                let bits = found.path().symlink_metadata().cannot("read", found.path())?.mode();
                let path = found.path().strip_prefix(folder).unwrap_or(found.path());
                files.insert(path.to_string_lossy().into_owned(), mode(bits));
            }
        }
        Ok(Self { files, store: Store::Folder(folder.to_owned()) })
    }

    pub fn commit(&self) -> Option<String> {
        match &self.store {
            Store::Commit { id, .. } => Some(id.to_string()),
            Store::Folder(_) => None,
        }
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The whole path of each file below `folder`, which is empty for the top.
    pub fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let paths = self.files.range(prefix.clone()..).map(|(path, _)| path.as_str());
        paths.take_while(move |path| path.starts_with(&prefix))
    }

    /// Where `path` really lies once every link in it is followed. No link may leave the listing.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let plain = |path: &str| files::normalise(Path::new(path)).to_string_lossy().into_owned();
        let step = |part: &str| match self.files.get(part) {
            Some(Mode::Link) => Ok(Step::Link(plain(&String::from_utf8_lossy(&self.read(part)?)))),
            _ => Ok(Step::Plain),
        };
        match links::follow(&plain(path), MAX_LINKS, step)? {
            Followed::To(real) if real.is_empty() || files::stays_inside(&real) => Ok(real),
            Followed::TooManyLinks => Err(circle()),
            _ => Err(Error::new("leads outside the repository or folder")
                .help("audit a copy that has the real files in place of links")),
        }
    }

    /// A file's bytes, or a link's target.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        match &self.store {
            Store::Commit { repository, blobs, .. } => {
                let blob = *blobs.get(path).ok_or_else(absent)?;
                if self.size(path)? > MAX_SKILL_BYTES {
                    return Err(too_large());
                }
                Ok(repository.find_blob(blob)?.content().to_vec())
            }
            Store::Folder(folder) if *self.files.get(path).ok_or_else(absent)? == Mode::Link => {
                let target = folder.join(path).read_link().cannot("read", folder.join(path))?;
                Ok(target.into_os_string().into_encoded_bytes())
            }
            Store::Folder(folder) => files::read(&folder.join(path)),
        }
    }

    /// The bytes that a file has, without reading it.
    fn size(&self, path: &str) -> Result<u64> {
        match &self.store {
            Store::Commit { repository, blobs, .. } => {
                let blob = *blobs.get(path).ok_or_else(absent)?;
                Ok(repository.odb()?.read_header(blob)?.0 as u64)
            }
            Store::Folder(folder) => {
                let path = folder.join(path);
                Ok(path.symlink_metadata().cannot("read", &path)?.len())
            }
        }
    }

    pub fn content(&self, path: &str) -> Result<Content> {
        let is_lone_file = self.is_file(&self.resolve(path)?);
        let mut content = Content { is_lone_file, ..Content::default() };
        self.add(path, if is_lone_file { MAIN_FILE } else { "" }, &mut content)?;
        Ok(content)
    }

    /// Adds the file or folder at `from` to `content`, as `to`.
    pub fn add(&self, from: &str, to: &str, content: &mut Content) -> Result<()> {
        // The sizes are summed first, so that a skill past the limits costs no memory.
        let mut wanted = Vec::new();
        self.visit(from, to, 0, &mut |real, to, mode| {
            content.bytes += self.size(&real)?;
            wanted.push((real, to.to_owned(), mode));
            let files = content.files.len() + wanted.len();
            let fits = files <= MAX_SKILL_FILES && content.bytes <= MAX_SKILL_BYTES;
            if fits { Ok(()) } else { Err(too_large()) }
        })?;
        for (real, to, mode) in wanted {
            content.files.insert(to, Entry { bytes: self.read(&real)?.into(), mode });
            content.origins.insert(real);
        }
        Ok(())
    }

    /// Tells `found` of each file at or below `from`: where it really lies, its path below `to`, and its mode.
    fn visit(
        &self,
        from: &str,
        to: &str,
        depth: usize,
        found: &mut impl FnMut(String, &str, Mode) -> Result<()>,
    ) -> Result<()> {
        let real = self.resolve(from).map_err(|error| error.at(to))?;
        if let Some(mode) = self.files.get(&real) {
            return found(real, to, *mode);
        }
        if depth > MAX_LINKS {
            return Err(circle().at(to));
        }
        for path in self.below(&real) {
            let inside = path[real.len()..].trim_start_matches('/');
            self.visit(path, &Path::new(to).join(inside).to_string_lossy(), depth + 1, found)?;
        }
        Ok(())
    }
}

/// A file's mode, from the file system's bits.
fn mode(bits: u32) -> Mode {
    match bits {
        _ if bits & 0o170_000 == 0o120_000 => Mode::Link,
        _ if bits & 0o100 != 0 => Mode::Executable,
        _ => Mode::File,
    }
}

fn refuse_past_limit(entries: usize) -> Result<()> {
    if entries <= MAX_ENTRIES {
        return Ok(());
    }
    Err(Error::new("the source holds more than the limit of 1,000,000 files")
        .help("audit a copy of the skill's own folder"))
}

fn absent() -> Error {
    Error::new("does not exist").help("check the path")
}

fn too_large() -> Error {
    Error::new("is past a skill's limits of 10,000 files and 256 MiB")
        .help("audit a copy that holds only what an agent is given")
}

fn circle() -> Error {
    Error::new("is a link that leads in a circle, or through more than 8 others")
        .help("audit a copy without that link")
}
