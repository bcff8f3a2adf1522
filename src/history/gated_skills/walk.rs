//! Reads a folder of a commit or of the working tree, and follows links within the repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::Oid;

use super::listing::Listing;
use super::scope::{Scope, is_within};
use crate::base::files::links::{self, Followed, Step};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::base::git::trees::Kind;
use crate::error::{Error, IoContext, Result};
use crate::format::skill::ignored::Ignored;
use crate::history::order::Objects;

const MAX_LINKS: usize = 16;
const MAX_DEPTH: usize = 64;
const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Contents {
    /// The files, with a copy in place of each link.
    pub files: Tree,
    /// What cannot be read as files, each with a sentence that changes whenever the entry does.
    pub unreadable: BTreeMap<String, String>,
}

/// A file, folder, link or submodule.
pub struct Place {
    /// Its path from the top of the repository, with no link in it.
    pub path: String,
    pub kind: Kind,
    /// Its git object. In the working tree there is none.
    pub id: Option<Oid>,
}

enum Source {
    /// The top folder of the working tree.
    Disk(PathBuf),
    /// The tree of a commit.
    Commit(Oid),
}

pub struct Walker<'a> {
    pub repo: &'a Repo,
    source: Source,
}

/// The state of one [`Walker::read`].
struct Reading<'a> {
    walker: &'a Walker<'a>,
    skips: &'a dyn Fn(&str) -> bool,
    contents: Contents,
    /// What git ignores in the working tree's skill that is being read.
    ignored: Option<Ignored<'a>>,
    /// The folders being read, to which a link may not lead back.
    open: Vec<String>,
    entries: usize,
    bytes: usize,
}

impl Reading<'_> {
    fn visit(&mut self, place: Place, name: &str) -> Result<()> {
        let walker = self.walker;
        self.entries += 1;
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || self.open.len() > MAX_DEPTH {
            return Err(Error::new(
                "is past a skill's limits of 200,000 entries, 1 GiB and 64 levels",
            )
            .at(self.open.first().unwrap_or(&place.path))
            .help("leave out dependencies and build output"));
        }
        match place.kind {
            Kind::Blob(Mode::Link) => match walker.follow(&place.path)? {
                Some(end) if !self.leads_back(&place, &end) => self.visit(end, name)?,
                _ => {
                    let fault = "which is outside the repository, missing or circular";
                    self.unreadable(
                        name,
                        format!("is a link to `{}`, {fault}", walker.target(&place)?),
                    );
                }
            },
            Kind::Blob(mode) => {
                let entry = Entry { mode, ..Entry::file(walker.bytes_of(&place)?) };
                self.bytes += entry.bytes.len();
                self.contents.files.insert(name, entry);
            }
            Kind::Submodule => {
                self.unreadable(name, format!("is a submodule, at commit {}", place.short_id()))
            }
            Kind::Folder => self.visit_folder(place, name)?,
        }
        Ok(())
    }

    fn visit_folder(&mut self, folder: Place, name: &str) -> Result<()> {
        let walker = self.walker;
        let mut children = walker.children(&folder)?;
        // A folder that a link leads to has ignore rules of its own.
        let own = || Ignored::in_skill(walker.repo, &walker.absolute(&folder.path));
        let starts_anew = folder.id.is_none()
            && self.open.last().is_none_or(|above| !is_within(&folder.path, above));
        let outer = starts_anew.then(|| std::mem::replace(&mut self.ignored, own()));
        let is_ignored = |child: &Place| {
            self.ignored.as_ref().is_some_and(|it| it.covers(&walker.absolute(&child.path)))
        };
        children.retain(|child| !(self.skips)(&child.path) && !is_ignored(child));
        self.open.push(folder.path);
        for child in children {
            let below = join(name, child.name());
            if !Tree::is_litter(child.name()) {
                self.visit(child, &below)?;
            } else if child.id.is_some() {
                let fault = "but no study reads a file of this name";
                self.unreadable(&below, format!("is committed (as {}), {fault}", child.short_id()));
            }
        }
        self.open.pop();
        outer.into_iter().for_each(|outer| self.ignored = outer);
        Ok(())
    }

    fn leads_back(&self, link: &Place, end: &Place) -> bool {
        self.open.contains(&end.path) || is_within(&link.path, &end.path)
    }

    fn unreadable(&mut self, name: &str, why: String) {
        self.contents.unreadable.insert(name.to_owned(), why);
    }
}

impl<'a> Walker<'a> {
    pub fn on_disk(repo: &'a Repo) -> Self {
        Self { repo, source: Source::Disk(repo.top().to_owned()) }
    }

    pub fn in_commit(repo: &'a Repo, top: Oid) -> Self {
        Self { repo, source: Source::Commit(top) }
    }

    pub fn top(&self) -> Place {
        let id = if let Source::Commit(top) = self.source { Some(top) } else { None };
        Place { path: String::new(), kind: Kind::Folder, id }
    }

    pub fn list(&self, scope: &Scope, folder: &Place) -> Result<Listing> {
        match folder.id {
            Some(id) => Listing::of_tree(&mut Objects::new(self.repo)?, scope, &folder.path, id),
            None => Listing::of_folder(self.repo, scope, &folder.path),
        }
    }

    /// Reads all that is at or below a path, by path within it, but for what `skips` holds of.
    pub fn read(&self, path: &str, skips: &dyn Fn(&str) -> bool) -> Result<Contents> {
        let (contents, open) = Default::default();
        let mut reading =
            Reading { walker: self, skips, contents, ignored: None, open, entries: 0, bytes: 0 };
        let (folder, last) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(folder) = self.follow(folder)?
            && let Some(place) = self.place(&join(&folder.path, last))?
        {
            reading.visit(place, "")?;
        }
        Ok(reading.contents)
    }

    /// The bytes of the file at a path that has no link in it.
    pub fn bytes_at(&self, path: &str) -> Result<Vec<u8>> {
        self.place(path)?.map_or(Ok(Vec::new()), |place| self.bytes_of(&place))
    }

    /// Where a path leads, if that is in the repository. A link into a submodule ends there.
    pub fn follow(&self, path: &str) -> Result<Option<Place>> {
        let step = |part: &str| match self.place(part)? {
            Some(link) if link.kind == Kind::Blob(Mode::Link) => self.target(&link).map(Step::Link),
            Some(Place { kind: Kind::Submodule, .. }) | None => Ok(Step::End),
            Some(_) => Ok(Step::Plain),
        };
        match links::follow(path, MAX_LINKS, step)? {
            Followed::To(real) => self.place(&real),
            Followed::Outside | Followed::TooManyLinks => Ok(None),
        }
    }

    /// What is at a path that has no link in it.
    fn place(&self, path: &str) -> Result<Option<Place>> {
        let place = |kind, id| Place { path: path.to_owned(), kind, id };
        Ok(match self.source {
            _ if !path.is_empty() && !files::stays_inside(path) => None,
            Source::Commit(top) if path.is_empty() => Some(place(Kind::Folder, Some(top))),
            Source::Commit(top) => (self.repo.git.find_tree(top)?.get_path(Path::new(path)).ok())
                .map(|entry| place(Kind::of(&entry), Some(entry.id()))),
            Source::Disk(_) => match self.absolute(path).symlink_metadata() {
                Ok(found) if found.is_symlink() => Some(place(Kind::Blob(Mode::Link), None)),
                Ok(found) if found.is_file() => Some(place(Kind::Blob(Mode::File), None)),
                // A nested repository is committed as a submodule, and is judged as one.
                _ if !path.is_empty() && self.absolute(path).join(".git").exists() => None,
                found => found.is_ok_and(|it| it.is_dir()).then(|| place(Kind::Folder, None)),
            },
        })
    }

    fn children(&self, folder: &Place) -> Result<Vec<Place>> {
        if let Some(id) = folder.id {
            let place = |entry: git2::TreeEntry| Place {
                path: join(&folder.path, &String::from_utf8_lossy(entry.name_bytes())),
                kind: Kind::of(&entry),
                id: Some(entry.id()),
            };
            return Ok(self.repo.git.find_tree(id)?.iter().map(place).collect());
        }
        let (path, mut children) = (self.absolute(&folder.path), Vec::new());
        for entry in std::fs::read_dir(&path).cannot("list", &path)? {
            let name = entry.cannot("list", &path)?.file_name();
            children.extend(self.place(&join(&folder.path, &name.to_string_lossy()))?);
        }
        Ok(children)
    }

    fn absolute(&self, path: &str) -> PathBuf {
        match &self.source {
            Source::Disk(top) => top.join(path),
            Source::Commit(_) => path.into(),
        }
    }

    fn bytes_of(&self, place: &Place) -> Result<Vec<u8>> {
        match place.id {
            Some(id) => Ok(self.repo.git.find_blob(id)?.content().to_vec()),
            None => files::read(&self.absolute(&place.path)),
        }
    }

    fn target(&self, link: &Place) -> Result<String> {
        let path = self.absolute(&link.path);
        Ok(match link.id {
            Some(_) => String::from_utf8_lossy(&self.bytes_of(link)?).into(),
            None => path.read_link().cannot("read", &path)?.to_string_lossy().into(),
        })
    }
}

impl Place {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn short_id(&self) -> String {
        format!("{:.10}", self.id.map(|id| id.to_string()).unwrap_or_default())
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
