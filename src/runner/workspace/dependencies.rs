//! Copying dependency folders, which no patch holds, from one workspace to another.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use walkdir::WalkDir;

use super::disk;
use crate::base::files::{self, Tree};
use crate::format::patch::name;

const MAX_RELOCATED_BYTES: usize = 1 << 20;
/// The grader's own folders, and the way to any other.
const GRADERS_FOLDERS: [&str; 4] = ["/tests", "/grader", "/baseline", "/proc"];

/// Folders that setup.sh or an agent left in one workspace.
pub struct Dependencies {
    root: PathBuf,
    pub folders: Vec<String>,
    /// Files that contain the path `root`, as a virtualenv's scripts do.
    naming_root: HashSet<PathBuf>,
    /// Whether an agent made them, so that a link could lead to the expected answer.
    pub are_agents: bool,
}

impl Dependencies {
    /// `is_remapped` says that every workspace appears at one path, so that no file names `root`.
    pub fn new(root: &Path, folders: Vec<String>, is_remapped: bool) -> Self {
        let root_name = root.to_string_lossy();
        let names_root = |path: &PathBuf| {
            let bytes = disk::read_left_file(path, MAX_RELOCATED_BYTES).unwrap_or_default();
            str::from_utf8(&bytes).is_ok_and(|text| text.contains(&*root_name))
        };
        let found =
            folders.iter().filter(|_| !is_remapped).flat_map(|folder| walk(root, folder)).flatten();
        let files =
            found.filter(|found| found.file_type().is_file()).map(|found| found.path().to_owned());
        Self {
            root: root.to_owned(),
            naming_root: files.filter(names_root).collect(),
            folders,
            are_agents: false,
        }
    }

    pub fn has(&self, folder: &str) -> bool {
        self.folders.iter().any(|own| own == folder)
    }

    /// Whether `folder` of the workspace at `root` has a file that this one lacks, caches apart.
    pub fn lacks_some_of(&self, root: &Path, folder: &str) -> bool {
        let is_cache = |name: &str| Tree::is_litter(name) || name.starts_with('.');
        let walk = walk(root, folder).into_iter();
        let found = walk.filter_entry(|found| {
            found.depth() == 0 || !is_cache(&found.file_name().to_string_lossy())
        });
        found.flatten().any(|found| {
            found
                .path()
                .strip_prefix(root)
                .is_ok_and(|path| self.root.join(path).symlink_metadata().is_err())
        })
    }

    /// Copies one of the folders into the workspace at `root`.
    pub fn copy(&self, folder: &str, root: &Path) -> io::Result<()> {
        fs::create_dir_all(root.join(name::to_path(folder)).parent().unwrap_or(root))?;
        let old_root =
            AhoCorasick::new([self.root.as_os_str().as_bytes()]).map_err(io::Error::other)?;
        let moved =
            |bytes: &[u8]| old_root.replace_all_bytes(bytes, &[root.as_os_str().as_bytes()]);
        for found in walk(&self.root, folder) {
            let found = found?;
            let (from, kind) = (found.path(), found.file_type());
            let inside = from.strip_prefix(&self.root).map_err(io::Error::other)?;
            let to = root.join(inside);
            if kind.is_dir() {
                fs::create_dir(to)?;
            } else if kind.is_symlink() {
                let target = fs::read_link(from)?;
                if !(self.are_agents && may_reach_tests(inside, &target)) {
                    std::os::unix::fs::symlink(
                        OsString::from_vec(moved(target.as_os_str().as_bytes())),
                        to,
                    )?;
                }
            } else if self.naming_root.contains(from) {
                fs::write(&to, moved(&fs::read(from)?))?;
                fs::set_permissions(to, from.metadata()?.permissions())?;
            } else if kind.is_file() {
                fs::copy(from, to)?;
            }
        }
        Ok(())
    }
}

fn walk(root: &Path, folder: &str) -> WalkDir {
    WalkDir::new(root.join(name::to_path(folder))).follow_root_links(false)
}

/// A virtualenv rightly links to the system's Python, so not every link to the outside is dropped.
fn may_reach_tests(link: &Path, target: &Path) -> bool {
    let end = files::normalise(&link.with_file_name("").join(target));
    end.iter().any(|part| part == "..")
        || end == Path::new("/")
        || GRADERS_FOLDERS.iter().any(|folder| end.starts_with(folder))
}
