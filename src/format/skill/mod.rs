//! A skill folder, read as agents read it.

pub mod address;
pub mod edit;
pub mod evals;
mod frontmatter;
pub mod ignored;
mod installed;
pub mod likeness;
mod links;
pub mod plugin;
pub mod shared;
pub mod stored;
mod subject;
#[cfg(test)]
mod tests;

pub use frontmatter::{Field, Frontmatter, Syntax};

use std::path::Path;

use self::likeness::Triples;
use self::plugin::Plugin;
use crate::base::files::{self, Digest, Entry, Mode, Tree};
use crate::base::git::Repo;
use crate::base::text;
use crate::error::{Error, IoContext, Result};

/// The file that makes a folder a skill.
pub const MAIN_FILE: &str = "SKILL.md";

/// Far more than any model's context holds.
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_NAME_BYTES: usize = 128;
const SCRIPT_EXTENSIONS: [&str; 20] = [
    "sh", "bash", "zsh", "fish", "ps1", "bat", "cmd", "py", "js", "mjs", "cjs", "ts", "mts", "rb",
    "pl", "php", "lua", "r", "go", "awk",
];

/// What a study tests: one skill, or a plugin or list of skills, whose parts [`Skill::plugin`] gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    name: String,
    files: Tree,
    text: String,
    frontmatter: Frontmatter,
}

impl Skill {
    /// Reads a skill's folder, its `SKILL.md`, or a lone rules file, which becomes `SKILL.md`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, Tree::read)
    }

    /// Like [`Skill::read`] without the files that git ignores, whose names it also gives.
    pub fn read_in(repo: &Repo, path: &Path) -> Result<(Self, Vec<String>)> {
        let mut passed_over = Vec::new();
        let skill = Self::read_with(path, |folder| {
            let (files, names) = shared::read_folder(repo, folder)?;
            passed_over = names;
            Ok(files)
        })?;
        Ok((skill, passed_over))
    }

    fn read_with(path: &Path, read_folder: impl FnOnce(&Path) -> Result<Tree>) -> Result<Self> {
        let is_folder = path.metadata().cannot("read the skill", path)?.is_dir();
        let absolute = files::normalise(&std::path::absolute(path).cannot("find", path)?);
        let is_main_file =
            absolute.file_name().is_some_and(|name| name.eq_ignore_ascii_case(MAIN_FILE));
        if !is_folder && !is_main_file {
            let tree = Tree::from_iter([(MAIN_FILE, Entry::file(files::read(path)?))]);
            let stem = absolute.file_stem().unwrap_or_default().to_string_lossy();
            return Self::from_tree(tree, &text::slug(&stem))
                .map_err(|error| Error { path: Some(path.to_owned()), ..error });
        }
        let folder = absolute.parent().filter(|_| !is_folder).unwrap_or(&absolute);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Self::from_tree(read_folder(folder)?, &name).map_err(|error| {
            let path = error.path.as_ref().map_or(folder.to_owned(), |inside| folder.join(inside));
            Error { path: Some(path), ..error }
        })
    }

    /// Reads a skill from its files. It is called `fallback_name` if its frontmatter has no usable name.
    pub fn from_tree(files: Tree, fallback_name: &str) -> Result<Self> {
        let mut files = links::resolve(&files)?;
        if files.get(MAIN_FILE).is_none() {
            files = stored::restored(files);
        }
        let has_main_file = files.iter().any(|(path, _)| path.eq_ignore_ascii_case(MAIN_FILE));
        if has_main_file || !Plugin::is_in(&files) {
            return Self::single(files, fallback_name);
        }
        Self::of_plugin(files, fallback_name)
    }

    /// Reads one skill, whose files have no links.
    fn single(mut files: Tree, fallback_name: &str) -> Result<Self> {
        let main = take_main_file(&mut files)?;
        if main.bytes.len() > MAX_TEXT_BYTES {
            return Err(Error::new("is larger than the limit of 4 MiB")
                .at(MAIN_FILE)
                .help("move reference material into files beside it"));
        }
        let text = files::decode(&main.bytes).map_err(|error| error.at(MAIN_FILE))?;
        if text.contains('\0') {
            return Err(Error::new("is not text").at(MAIN_FILE).help("save it as UTF-8"));
        }
        let frontmatter =
            Frontmatter::parse(&text, encoding_rs::Encoding::for_bom(&main.bytes).is_some());
        let name = frontmatter.get("name").into_iter().chain([fallback_name]).find_map(folder_name);
        files.insert(MAIN_FILE, main);
        Ok(Self { name: name.unwrap_or_else(|| "skill".to_owned()), files, text, frontmatter })
    }

    /// The skill's name, which is safe as a folder's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every file as it is stored, with a copy in place of each link.
    pub fn files(&self) -> &Tree {
        &self.files
    }

    /// All of `SKILL.md`, with `\n` line ends and no byte-order mark. A plugin has all its members' text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// [`Skill::text`] after the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.frontmatter.length..]
    }

    /// The line on which the body starts, counted from 1.
    pub fn body_line(&self) -> usize {
        1 + self.text[..self.frontmatter.length].lines().count()
    }

    pub fn description(&self) -> Option<&str> {
        self.frontmatter.get("description")
    }

    pub fn frontmatter(&self) -> &Frontmatter {
        &self.frontmatter
    }

    /// The bundled programs.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.files.iter().filter(|(path, entry)| is_script(path, entry))
    }

    pub fn has_scripts(&self) -> bool {
        self.scripts().next().is_some()
    }

    /// A digest of all its files, the same for two copies that differ only in their line ends.
    pub fn identity(&self) -> Digest {
        self.files.with_unix_line_ends().digest()
    }

    /// Whether the two bodies are mostly the same text, whatever the names.
    pub fn resembles(&self, other: &Self) -> bool {
        Triples::of_body(self).resembles(&Triples::of_body(other))
    }
}

const RULES_FILES: [&str; 7] = [
    "agents.md",
    "claude.md",
    "gemini.md",
    "copilot-instructions.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];

/// Whether a path names a `SKILL.md`, in any letter case.
pub fn is_main_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(MAIN_FILE))
}

/// Whether a path names a file that agents always have in context, such as AGENTS.md.
pub fn is_rules_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    RULES_FILES.contains(&name.as_str()) || path.ends_with(".mdc")
}

/// Whether a bundled file is a program, as opposed to something to read.
pub fn is_script(path: &str, entry: &Entry) -> bool {
    let extension = Path::new(path).extension().map(|end| end.to_string_lossy().to_lowercase());
    match extension {
        Some(end) if SCRIPT_EXTENSIONS.contains(&end.as_str()) => true,
        Some(_) => path != MAIN_FILE && entry.bytes.starts_with(b"#!"),
        None => {
            entry.bytes.starts_with(b"#!")
                || (entry.mode == Mode::Executable && entry.text().is_none())
        }
    }
}

fn take_main_file(files: &mut Tree) -> Result<Entry> {
    let paths: Vec<String> = files.iter().map(|(path, _)| path.to_owned()).collect();
    let in_any_case = paths.iter().find(|path| path.eq_ignore_ascii_case(MAIN_FILE));
    files.remove(MAIN_FILE).or_else(|| files.remove(in_any_case?)).ok_or_else(|| {
        let help = match paths.iter().find_map(|path| path.strip_suffix("/SKILL.md")) {
            Some(folder) => format!("name one skill's own folder, such as `{folder}` inside it"),
            None => "name a skill's folder, or a rules file such as AGENTS.md".to_owned(),
        };
        Error::new("holds no SKILL.md").help(help)
    })
}

fn folder_name(name: &str) -> Option<String> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let name = if is_plain { name.to_owned() } else { text::slug(name) };
    (1..=MAX_NAME_BYTES).contains(&name.len()).then_some(name)
}
