//! Reads a folder of a commit or of the working tree in the same way, following links within the repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::Oid;

use crate::base::files::{self, Entry, Tree};
use crate::base::git::Repo;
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
    /// With a copy in place of each link.
    pub files: Tree,
    /// What is there but cannot be read as files, each with a sentence that changes when it does.
    pub unreadable: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Folder,
    Link,
    Submodule,
}

#[derive(Clone)]
struct Place {
    /// From the top of the repository, with no link in it.
    path: PathBuf,
    kind: Kind,
    /// The working tree has none.
    id: Option<Oid>,
}

pub struct Walker<'a> {
    repo: &'a Repo,
    top: Place,
    contents: Contents,
    /// Of the skill in the working tree that is being read.
    ignored: Option<Ignored<'a>>,
    entries: usize,
    bytes: usize,
}

impl<'a> Walker<'a> {
    pub fn on_disk(repo: &'a Repo, collection: &Collection) -> Self {
        let top = collection.root().ancestors().nth(repo.prefix.matches('/').count());
        Self::new(repo, top.unwrap_or(collection.root()).to_owned(), None)
    }

    pub fn in_commit(repo: &'a Repo, top: Oid) -> Self {
        Self::new(repo, PathBuf::new(), Some(top))
    }

    fn new(repo: &'a Repo, path: PathBuf, id: Option<Oid>) -> Self {
        Self {
            repo,
            top: Place { path, kind: Kind::Folder, id },
            contents: Contents::default(),
            ignored: None,
            entries: 0,
            bytes: 0,
        }
    }

    /// All that is below a path from the top of the repository.
    pub fn read(self, path: &str) -> Result<Contents> {
        self.read_as(path, "")
    }

    /// Like [`Walker::read`], with `name` before every path.
    pub fn read_as(mut self, path: &str, name: &str) -> Result<Contents> {
        let (folder, last) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(mut trail) = self.follow(vec![self.top.clone()], folder, &mut 0)?
            && let Some(place) = self.child(&trail, last)?
        {
            trail.push(place);
            self.visit(trail, name, &mut Vec::new())?;
        }
        Ok(self.contents)
    }

    /// `trail` leads from the top to the place, and `open` lists the folders being read.
    fn visit(&mut self, mut trail: Vec<Place>, name: &str, open: &mut Vec<PathBuf>) -> Result<()> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || open.len() > MAX_DEPTH {
            return Err(Error::new("is past the limits of 200,000 entries, 1 GiB and 64 levels")
                .at(SKILLS)
                .help("leave out dependencies and build output"));
        }
        let Some(place) = trail.last().cloned() else { return Ok(()) };
        let id = place.id.map(|id| id.to_string()).unwrap_or_default();
        match place.kind {
            Kind::File => {
                let entry = Entry::file(self.bytes_of(&place)?);
                self.bytes += entry.bytes.len();
                self.contents.files.insert(name, entry);
            }
            Kind::Submodule => self.unreadable(name, format!("is a submodule, at commit {id:.10}")),
            Kind::Link => {
                let target = self.target(&place)?;
                trail.pop();
                let end = self.follow(trail, &target, &mut 1)?;
                match end.filter(|end| end.last().is_some_and(|end| !open.contains(&end.path))) {
                    Some(end) => self.visit(end, name, open)?,
                    None => self.unreadable(name, format!("is a link to `{target}`, which is outside the repository, missing or circular")),
                }
            }
            Kind::Folder => {
                open.push(place.path.clone());
                let mut children = self.children(&place)?;
                let starts_skill = place.id.is_none()
                    && self.ignored.is_none()
                    && children.iter().any(|(name, _)| name.eq_ignore_ascii_case(MAIN_FILE));
                if starts_skill {
                    self.ignored = Ignored::in_skill(self.repo, &place.path);
                }
                if let Some(ignored) = &self.ignored {
                    children.retain(|(_, child)| !ignored.covers(&child.path));
                }
                for (child_name, child) in children {
                    let below = if name.is_empty() {
                        child_name.clone()
                    } else {
                        format!("{name}/{child_name}")
                    };
                    match child.id {
                        _ if !Tree::is_litter(&child_name) => {
                            self.visit([&trail[..], &[child]].concat(), &below, open)?
                        }
                        Some(id) => self.unreadable(
                            &below,
                            format!(
                                "is committed (as {:.10}), but no study reads a file of this name",
                                id.to_string()
                            ),
                        ),
                        None => {}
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

    /// The trail to where `path` leads from the end of `trail`, if that is in the repository.
    fn follow(
        &self,
        mut trail: Vec<Place>,
        path: &str,
        links: &mut usize,
    ) -> Result<Option<Vec<Place>>> {
        if path.starts_with('/') || *links > MAX_LINKS {
            return Ok(None);
        }
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            // A submodule is opaque as a whole, so a link into it ends there.
            if trail.last().is_some_and(|place| place.kind == Kind::Submodule) {
                break;
            }
            if part == ".." && trail.len() > 1 {
                trail.pop();
                continue;
            }
            match self.child(&trail, part)?.filter(|_| part != ".git") {
                None => return Ok(None),
                Some(link) if link.kind == Kind::Link => {
                    *links += 1;
                    let Some(end) = self.follow(trail, &self.target(&link)?, links)? else {
                        return Ok(None);
                    };
                    trail = end;
                }
                Some(place) => trail.push(place),
            }
        }
        Ok(Some(trail))
    }

    fn child(&self, trail: &[Place], name: &str) -> Result<Option<Place>> {
        let Some(folder) = trail.last().filter(|place| place.kind == Kind::Folder) else {
            return Ok(None);
        };
        Ok(self
            .children(folder)?
            .into_iter()
            .find(|(found, _)| found == name)
            .map(|(_, place)| place))
    }

    fn children(&self, folder: &Place) -> Result<Vec<(String, Place)>> {
        let place = |name: String, kind, id| {
            (name.clone(), Place { path: folder.path.join(name), kind, id })
        };
        let mut children = Vec::new();
        if let Some(id) = folder.id {
            for entry in &self.repo.git.find_tree(id)? {
                let kind = match entry.filemode() {
                    0o040_000 => Kind::Folder,
                    0o120_000 => Kind::Link,
                    0o160_000 => Kind::Submodule,
                    _ => Kind::File,
                };
                children.push(place(
                    String::from_utf8_lossy(entry.name_bytes()).into(),
                    kind,
                    Some(entry.id()),
                ));
            }
            return Ok(children);
        }
        for entry in std::fs::read_dir(&folder.path).cannot("list", &folder.path)? {
            let entry = entry.cannot("list", &folder.path)?;
            let kind = match entry.file_type().cannot("read", entry.path())? {
                kind if kind.is_symlink() => Kind::Link,
                // A repository of its own is committed as a submodule, and is judged as one.
                kind if kind.is_dir() && !entry.path().join(".git").exists() => Kind::Folder,
                kind if kind.is_file() => Kind::File,
                _ => continue,
            };
            children.push(place(entry.file_name().to_string_lossy().into(), kind, None));
        }
        Ok(children)
    }

    fn bytes_of(&self, place: &Place) -> Result<Vec<u8>> {
        match place.id {
            Some(id) => Ok(self.repo.git.find_blob(id)?.content().to_vec()),
            None => files::read(&place.path),
        }
    }

    fn target(&self, link: &Place) -> Result<String> {
        Ok(match link.id {
            Some(_) => String::from_utf8_lossy(&self.bytes_of(link)?).into(),
            None => {
                std::fs::read_link(&link.path).cannot("read", &link.path)?.to_string_lossy().into()
            }
        })
    }
}
