//! Reads a folder of a commit or of the working tree, and follows links within the repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::Oid;

use crate::base::files::links::{self, Followed, Step};
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::base::git::trees::Kind;
use crate::error::{Error, IoContext, Result};
use crate::format::collection::{Collection, SKILLS};
use crate::format::skill::MAIN_FILE;
use crate::format::skill::ignored::Ignored;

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
struct Place {
    /// Its path from the top of the repository, with no link in it.
    path: String,
    kind: Kind,
    /// Its git object. In the working tree there is none.
    id: Option<Oid>,
}

enum Source {
    /// The top folder of the working tree.
    Disk(PathBuf),
    /// The tree of a commit.
    Commit(Oid),
}

pub struct Walker<'a> {
    repo: &'a Repo,
    source: Source,
    contents: Contents,
    /// What git ignores in the working tree's skill that is being read.
    ignored: Option<Ignored<'a>>,
    entries: usize,
    bytes: usize,
}

impl<'a> Walker<'a> {
    pub fn on_disk(repo: &'a Repo, collection: &Collection) -> Self {
        let top = collection.root().ancestors().nth(repo.prefix.matches('/').count());
        Self::new(repo, Source::Disk(top.unwrap_or(collection.root()).to_owned()))
    }

    pub fn in_commit(repo: &'a Repo, top: Oid) -> Self {
        Self::new(repo, Source::Commit(top))
    }

    fn new(repo: &'a Repo, source: Source) -> Self {
        Self { repo, source, contents: Contents::default(), ignored: None, entries: 0, bytes: 0 }
    }

    /// Reads all that is below a path from the top of the repository, and puts it below `name`.
    pub fn read(mut self, path: &str, name: &str) -> Result<Contents> {
        let (folder, last) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(folder) = self.follow(folder)?
            && let Some(place) = self.place(&join(&folder.path, last))?
        {
            self.visit(place, name, &mut Vec::new())?;
        }
        Ok(self.contents)
    }

    /// `open` lists the folders being read, to which a link may not lead back.
    fn visit(&mut self, place: Place, name: &str, open: &mut Vec<String>) -> Result<()> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || open.len() > MAX_DEPTH {
            return Err(Error::new("is past the limits of 200,000 entries, 1 GiB and 64 levels")
                .at(SKILLS)
                .help("leave out dependencies and build output"));
        }
        match place.kind {
            Kind::Blob(Mode::Link) => match self.follow(&place.path)? {
                Some(end) if !open.contains(&end.path) => self.visit(end, name, open)?,
                _ => {
                    let fault = "which is outside the repository, missing or circular";
                    self.unreadable(
                        name,
                        format!("is a link to `{}`, {fault}", self.target(&place)?),
                    );
                }
            },
            Kind::Blob(_) => {
                let entry = Entry::file(self.bytes_of(&place)?);
                self.bytes += entry.bytes.len();
                self.contents.files.insert(name, entry);
            }
            Kind::Submodule => {
                self.unreadable(name, format!("is a submodule, at commit {}", place.short_id()));
            }
            Kind::Folder => {
                let mut children = self.children(&place)?;
                let starts_skill = place.id.is_none()
                    && self.ignored.is_none()
                    && children.iter().any(|child| child.name().eq_ignore_ascii_case(MAIN_FILE));
                if starts_skill {
                    self.ignored = Ignored::in_skill(self.repo, &self.absolute(&place.path));
                }
                if let Some(ignored) = &self.ignored {
                    children.retain(|child| !ignored.covers(&self.absolute(&child.path)));
                }
                open.push(place.path);
                for child in children {
                    let below = join(name, child.name());
                    if !Tree::is_litter(child.name()) {
                        self.visit(child, &below, open)?;
                    } else if child.id.is_some() {
                        let fault = "but no study reads a file of this name";
                        self.unreadable(
                            &below,
                            format!("is committed (as {}), {fault}", child.short_id()),
                        );
                    }
                }
                self.ignored.take_if(|_| starts_skill);
                open.pop();
            }
        }
        Ok(())
    }

    fn unreadable(&mut self, name: &str, why: String) {
        self.contents.unreadable.insert(if name.is_empty() { "." } else { name }.to_owned(), why);
    }

    /// Where a path leads, if that is in the repository. A link into a submodule ends there.
    fn follow(&self, path: &str) -> Result<Option<Place>> {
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

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
